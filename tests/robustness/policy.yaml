apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: { name: items }
spec:
  fields:
    plan: { type: string }
    note: { mode: soft }
    log: { mode: append }
    after: { mode: soft, type: array }
    work: { mode: task, needs: after, backoff: { first: 2ms, most: 20ms } }
    permit: { mode: authority }
  roles:
    client: { identities: ["apikey:client/*"], read: ["*"], write: ["*"], claim: ["*"], spend: ["*"], control: [work] }
    pool: { identities: ["apikey:client/0", "apikey:client/1"], spend: [permit] }
