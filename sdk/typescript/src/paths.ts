// Names of records, and the routes to them.

export function splitRecord(record: string): [cls: string, id: string] {
  const slash = record.indexOf("/");
  if (slash < 1 || slash === record.length - 1) throw new TypeError(`a record is named CLASS/ID, not "${record}"`);
  return [record.slice(0, slash), record.slice(slash + 1)];
}

export function part(name: string): string {
  if (!name) throw new TypeError("the name of a class or field must not be empty");
  // `fetch` resolves these as steps of the path however they are encoded, so the gateway takes them after a slash.
  // A name that has such a slash already gets another, so that it is refused.
  return encodeURIComponent(/^\/*\.\.?$/.test(name) ? `/${name}` : name);
}

export function recordPath(record: string, under = "records"): string {
  return [under, ...splitRecord(record).map(part)].join("/");
}

export function fieldPath(record: string, field: string): string {
  return `${recordPath(record)}/fields/${part(field)}`;
}

export function requestPath(record: string, request: number): string {
  return `${recordPath(record)}/requests/${part(String(request))}`;
}
