// A graph that waits for a person.

import { Annotation, interrupt, START, StateGraph } from "@langchain/langgraph";

export const THREAD = { configurable: { thread_id: "t" } };
export const State = Annotation.Root({ steps: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) });

export function approvalGraph(checkpointer) {
  return new StateGraph(State)
    .addSequence({
      draft: () => ({ steps: ["draft"] }),
      ask: () => ({ steps: [interrupt("may it ship?")] }),
      ship: () => ({ steps: ["ship"] }),
    })
    .addEdge(START, "draft")
    .compile({ checkpointer });
}
