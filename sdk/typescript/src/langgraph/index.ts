// A checkpointer and a store for LangGraph. `kslate init --template langgraph` writes their classes.

export { KslateSaver } from "./saver.js";
export { KslateStore } from "./store.js";
