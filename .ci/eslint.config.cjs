const js = require("@eslint/js");

// Undefined names are left to tsc, which knows Node's globals.
module.exports = [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
