apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: jobs
spec:
  fields:
    plan: { type: string }
    summary: { type: string }
    code: { mode: task, lease: 1h }
    test: { mode: task, lease: 1h }
    docs: { mode: task, lease: 1h }
    code_result: { type: string }
    test_result: { type: string }
    docs_result: { type: string }
  roles:
    agent: { identities: ["apikey:bench"], read: ["*"], write: ["*"], claim: [code, test, docs] }
    # The fleet's clock ends leases through this role.
    clock: { identities: ["apikey:reader"], read: ["*"], control: [code, test, docs] }
