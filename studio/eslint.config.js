import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommended,
  hooks.configs["recommended-latest"],
  { languageOptions: { globals: { ...globals.browser, ...globals.node } }, rules: { eqeqeq: "error" } },
];
