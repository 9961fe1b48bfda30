import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names from a trace must stay text.",
}));

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
  {
    files: ["page/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...markupSinks] },
  },
  { files: ["test/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
