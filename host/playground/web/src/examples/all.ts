import loader from "../../../../../examples/absenteeism/modules/csv_loader/src/lib.rs";
import features from "../../../../../examples/absenteeism/modules/features/src/lib.rs";
import models from "../../../../../examples/absenteeism/modules/models/src/lib.rs";
import absenteeism from "../../../../../examples/absenteeism/wadi.toml";
import { MANIFEST, bundled, type Project } from "../project";
import clouds from "./clouds.toml";
import { FIRST } from "./first";
import stranger from "./stranger.toml";
import vendor from "./vendor.py";

const DATA = bundled("absenteeism.csv");
const FEATURES = { "modules/features": bundled("features.wasm"), "modules/features/src/lib.rs": features };

export const ABSENTEEISM: Project = {
  name: "absenteeism",
  files: {
    [MANIFEST]: absenteeism,
    ...FEATURES,
    "modules/models": bundled("models.wasm"),
    "modules/models/src/lib.rs": models,
    "modules/csv_loader": bundled("loader.wasm"),
    "modules/csv_loader/src/lib.rs": loader,
    "data/absenteeism.csv": DATA,
  },
};

export const CLOUDS: Project = {
  name: "clouds",
  files: {
    [MANIFEST]: clouds,
    ...FEATURES,
    "sample-buckets/gs/people/absenteeism.csv": DATA,
    "sample-buckets/az/people/absenteeism.csv": DATA,
  },
};

export const STRANGER: Project = {
  name: "stranger",
  files: { "vendor.py": vendor, [MANIFEST]: stranger, "data/absenteeism.csv": DATA },
};

const EMPTY: Project = { name: "empty", files: { [MANIFEST]: "[modules]\n" } };

export const EXAMPLES = [FIRST, ABSENTEEISM, CLOUDS, STRANGER, EMPTY];
