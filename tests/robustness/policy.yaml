apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: items }
spec:
  fields:
    plan: { type: string }
    note: { mode: soft }
    log: { mode: append }
    work: { mode: task }
    permit: { mode: authority }
  roles:
    client: { identities: ["apikey:client/*"], read: ["*"], write: ["*"], claim: ["*"], spend: ["*"] }
