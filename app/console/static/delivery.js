// What uploads and imports are told about the files that they bring.

import { field, select } from "./controls.js";
import { el } from "./dom.js";

const CODE_PAGES = {
  "": "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp1255: "Hebrew",
  cp1256: "Arabic",
  cp874: "Thai",
  gbk: "Chinese, simplified",
  big5: "Chinese, traditional",
  cp932: "Japanese",
  cp949: "Korean",
};

// The inputs are named as the API's fields are.
export function deliveryFields({ supplier, tag_encoding } = {}) {
  const codePages = { ...(tag_encoding && { [tag_encoding]: tag_encoding }), ...CODE_PAGES };
  return el(
    ".fields",
    field("Supplier (optional)", el("input", { name: "supplier", value: supplier ?? "", maxLength: 500 })),
    field(
      "Older tags, if their text comes out garbled",
      select({ name: "tag_encoding" }, codePages, tag_encoding ?? ""),
    ),
  );
}
