// Lays an acyclic graph out from left to right. An edge that skips a column gets a slot there, so it crosses no box.

export const BOX = { width: 176, height: 44 };
const COLUMN_GAP = 44;
const ROW_GAP = 10;
const GROUP_GAP = 18;
const LANE_HEIGHT = 4;

export interface Edge {
  from: string;
  to: string;
}

/** A box, or the lane of an edge that passes through. */
interface Slot {
  column: number;
  height: number;
  /** Of its middle. */
  y: number;
  before: Slot[];
  after: Slot[];
}

export interface Layout {
  width: number;
  height: number;
  boxes: { name: string; x: number; y: number }[];
  paths: (Edge & { path: string })[];
}

const left = (slot: Slot) => slot.column * (BOX.width + COLUMN_GAP);
const middleOf = (slots: Slot[]) => slots.reduce((sum, { y }) => sum + y, 0) / slots.length;

/** Each name stands after all that lead to it, and one to which nothing leads just before what it leads to. */
function columnsOf(names: string[], edges: Edge[]): Map<string, number> {
  const columns = new Map<string, number>();
  const place = (name: string): number => {
    if (!columns.has(name)) {
      // Set first, so that a cycle ends the walk.
      columns.set(name, 0);
      columns.set(name, Math.max(0, ...edges.filter(({ to }) => to === name).map(({ from }) => place(from) + 1)));
    }
    return columns.get(name) ?? 0;
  };
  for (const name of names.filter((each) => place(each) === 0)) {
    const next = edges.filter(({ from }) => from === name).map(({ to }) => place(to));
    if (next.length) columns.set(name, Math.max(0, Math.min(...next) - 1));
  }
  return columns;
}

function connectedGroups(slots: Slot[]): Slot[][] {
  const seen = new Set<Slot>();
  const reach = (slot: Slot): Slot[] => {
    if (seen.has(slot)) return [];
    seen.add(slot);
    return [slot, ...[...slot.before, ...slot.after].flatMap(reach)];
  };
  return slots.map(reach).filter((group) => group.length);
}

/** Puts each slot of a column as level with its neighbours on one side as the others leave room for. */
function settle(column: Slot[], side: "before" | "after"): void {
  const wanted = column
    .map((slot) => ({ slot, y: slot[side].length ? middleOf(slot[side]) : slot.y }))
    .sort((one, other) => one.y - other.y);
  let floor = -Infinity;
  let drift = 0;
  for (const { slot, y } of wanted) {
    slot.y = Math.max(y, floor + slot.height / 2);
    floor = slot.y + slot.height / 2 + ROW_GAP;
    drift += (slot.y - y) / wanted.length;
  }
  for (const slot of column) slot.y -= drift;
}

/** Arranges a group below `top`, and gives its bottom. */
function arrange(group: Slot[], top: number): number {
  const count = Math.max(...group.map(({ column }) => column)) + 1;
  const columns = Array.from({ length: count }, (_, index) => group.filter(({ column }) => column === index));
  for (let sweep = 0; sweep < 2; ++sweep) {
    for (const column of columns) settle(column, "before");
    for (const column of columns.toReversed()) settle(column, "after");
  }
  for (const column of columns) settle(column, "before");
  const shift = top - Math.min(...group.map(({ y, height }) => y - height / 2));
  for (const slot of group) slot.y = Math.round(slot.y + shift);
  return Math.max(...group.map(({ y, height }) => y + height / 2));
}

function pathThrough([first, ...rest]: [Slot, ...Slot[]]): string {
  let [path, y] = [`M${left(first) + BOX.width} ${first.y}`, first.y];
  for (const slot of rest) {
    const bend = left(slot) - COLUMN_GAP / 2;
    path += `C${bend} ${y} ${bend - 6} ${slot.y} ${left(slot) - 6} ${slot.y}`;
    if (slot !== rest.at(-1)) path += `H${left(slot) + BOX.width}`;
    y = slot.y;
  }
  return path;
}

export function layOut(edges: Edge[]): Layout {
  const names = [...new Set(edges.flatMap(({ from, to }) => [from, to]))].sort();
  const slots: Slot[] = [];
  const add = (column: number, height: number): Slot => {
    const slot = { column, height, y: 0, before: [], after: [] };
    slots.push(slot);
    return slot;
  };
  const columns = columnsOf(names, edges);
  const boxes = new Map(names.map((name) => [name, add(columns.get(name) ?? 0, BOX.height)]));
  const routes = edges.map((edge) => {
    const [first, last] = [boxes.get(edge.from) as Slot, boxes.get(edge.to) as Slot];
    const route: [Slot, ...Slot[]] = [first];
    for (let column = first.column + 1; column < last.column; ++column) route.push(add(column, LANE_HEIGHT));
    route.push(last);
    route.slice(1).forEach((slot, index) => {
      const previous = route[index] as Slot;
      previous.after.push(slot);
      slot.before.push(previous);
    });
    return { edge, route };
  });
  const bottom = connectedGroups(slots).reduce((top, group) => arrange(group, top + GROUP_GAP), -GROUP_GAP);
  return {
    width: Math.max(...slots.map(left)) + BOX.width,
    height: bottom,
    boxes: [...boxes].map(([name, slot]) => ({ name, x: left(slot), y: slot.y - BOX.height / 2 })),
    paths: routes.map(({ edge, route }) => ({ ...edge, path: pathThrough(route) })),
  };
}
