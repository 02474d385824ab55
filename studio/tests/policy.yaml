apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: jobs }
spec:
  description: Work for the fleet.
  fields:
    plan: { type: string }
    status: { type: string, enum: [open, resolved] }
    note: { mode: soft }
    count: { mode: soft, type: integer }
    log: { mode: append }
    work: { mode: task, max_attempts: 2 }
  roles:
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"] }
    agent: { identities: ["apikey:agent/*"], read: ["*"], write: ["*"], claim: [work] }
    guest: { identities: [apikey:guest], read: [status] }
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: releases }
spec:
  fields:
    target: { type: string }
    budget: { type: integer }
    approved: { type: boolean, basis: required }
    permit: { mode: authority, type: object, depends_on: [target] }
  roles:
    lead: { identities: [apikey:lead], read: ["*"], write: ["*"] }
    agent: { identities: ["apikey:agent/*"], read: ["*"], write: [target], request: [budget, permit], spend: [permit] }
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: scraps }
spec:
  fields:
    note: { mode: soft }
  roles:
    all: { identities: [apikey:lead, "apikey:agent/*"], read: ["*"], write: ["*"] }
  ttl: { after: 1s }
