import js from "@eslint/js";

const markup = /^(innerHTML|outerHTML|insertAdjacentHTML|setHTMLUnsafe|srcdoc|write|writeln)$/;

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: `MemberExpression[property.name=${markup}]`,
          message: "What clients name or send must stay text. Use h() from dom.js.",
        },
      ],
      "no-undef": "off", // tsc knows the browser's globals.
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
