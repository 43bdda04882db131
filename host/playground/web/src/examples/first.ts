import data from "../../../../../examples/marketing/data/marketing.csv";
import python from "../../../../../examples/python/features.py";
import { MANIFEST, bundled, type Content, type Project } from "../project";

export const FIRST: Project = {
  name: "marketing",
  files: {
    "features.py": python,
    [MANIFEST]: `# Each column of this file is an input. With no \`outputs\`, every last node is one.
from = ["data/marketing.csv"]

[modules]
features = "features.py"
`,
    "data/marketing.csv": data,
  },
};

/** Python is a large download. Until this one file is edited, its twin in Rust runs, and the page says so. */
export const standIn = (content: Content | undefined): Content | undefined =>
  content === python ? bundled("marketing.wasm") : undefined;
