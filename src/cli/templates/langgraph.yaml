# The classes of KslateSaver and KslateStore, which keep LangGraph's checkpoints and items.
# Only those two should write these records. The gateway reads this file again when it changes.
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: langgraph-threads
spec:
  description: One thread of a graph, with its subgraphs. The id is the SHA-256 of the thread's id.
  # To forget idle threads, add:  ttl: { after: 90d, from: last_write }
  fields:
    log:
      mode: append
      type: object
      description: Each checkpoint and each task's writes, as changes to the entries before it.
    parts:
      mode: append
      type: string
      description: Pieces of values that are too large for an entry of the log.
  roles:
    agent:
      identities: ["apikey:agent/*"]
      read: ["*"]
      write: [log, parts]
      # Deleting a thread needs this.
      delete: true
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      delete: true
      stop: true
---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata:
  name: langgraph-items
spec:
  description: One item of a graph's long-term memory. The id is made of hashes of its namespace and key.
  fields:
    item:
      description: The item's name and value, or null once it is deleted.
    parts:
      mode: append
      type: string
      description: Pieces of names and values that are too large for the item.
  roles:
    agent:
      identities: ["apikey:agent/*"]
      read: ["*"]
      write: [item, parts]
      # Deleting an item needs this, to erase its earlier values.
      redact: true
    operator:
      identities: ["apikey:operator"]
      read: ["*"]
      redact: true
      delete: true
      stop: true
