apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: tickets }
spec:
  fields:
    status: { mode: soft, type: string, enum: [open, closed] }
    team: { mode: soft, index: true }
    note: { mode: soft }
    plan: { type: string }
    steps: { type: append }
    work: { type: task, max_attempts: 2, reopen_on: [note, steps] }
    chore: { type: task }
  roles:
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"], claim: ["*"], redact: true }
    worker: { identities: ["apikey:worker/*"], read: ["*"], write: ["*"], claim: ["*"] }
    guest: { identities: [apikey:guest], read: [status], write: [status, plan], claim: [chore] }
