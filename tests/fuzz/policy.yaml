apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: c }
spec:
  ttl: { after: 1h, from: last_write, onExpire: archive }
  fields:
    plan: { type: string }
    note: { mode: soft, index: true }
    log: { mode: append }
    status: { type: string, enum: [draft, done], initial: [draft], transitions: { draft: [done] } }
    size: { mode: soft, type: integer, evidence: required }
    verdict: { mode: soft, basis: required }
    work: { mode: task, reopen_on: [log] }
    permit: { mode: authority, depends_on: [plan] }
  roles:
    all: { identities: [apikey:a], read: ["*"], write: ["*"], claim: ["*"], request: ["*"], spend: ["*"], redact: true }
