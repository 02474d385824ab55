apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: changes }
spec:
  owner: lead
  fields:
    status:
      type: string
      enum: [draft, review, merged, dropped]
      initial: [draft]
      transitions: { draft: [review, dropped], review: [draft, review, merged] }
    plan: { type: string }
    note: { mode: soft }
    log: { mode: append }
    size: { mode: soft, type: integer, evidence: required }
    verdict: { mode: soft, basis: required }
    work: { mode: task }
    permit: { mode: authority }
    merge: { mode: authority, type: object, evidence: required, depends_on: [plan, status] }
    fenced: { mode: authority, fence: work, basis: required }
    reboot: { mode: authority, minIdentityStrength: sa-bound }
  roles:
    lead: { identities: [apikey:lead, apikey:both], read: ["*"], write: ["*"], claim: ["*"], redact: true }
    worker: { identities: ["apikey:worker/*", apikey:both], read: ["*"], request: ["*"], spend: ["*"] }
    guest: { identities: [apikey:guest], read: [status], request: [note], spend: [permit] }
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: papers }
spec:
  fields:
    note: { mode: soft }
    secret: { mode: soft }
    log: { mode: append }
    verdict: { mode: soft, basis: required }
    work: { mode: task }
    stage: { type: integer, enum: [1, 2, 3], transitions: { 1: [2], 2: [3] } }
    side: { type: string, enum: [left, right], initial: [left] }
  roles:
    lead: { identities: [apikey:lead, apikey:both], read: ["*"], write: ["*"], claim: ["*"], redact: true }
    worker: { identities: ["apikey:worker/*"], read: [note, verdict], write: [note, verdict], request: [secret] }
    scribe: { identities: [apikey:union], request: [note, log] }
  checkpoint: { required: [lead], gate: { field: stage, value: 3 } }
