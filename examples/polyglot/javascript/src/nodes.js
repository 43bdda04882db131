// Parameters are listed as strings, because a bundler is free to rename a function's own.
export const functions = [
  {
    name: "spend_per_signup",
    doc: "Cost of one signup.",
    parameters: ["spend", "signups"],
    call(spend, signups) {
      if (signups < 0) throw new RangeError(`signups cannot be negative, but is ${signups}`);
      return spend / signups;
    },
  },
  {
    name: "spend_z",
    doc: "How unusual this week's spend is, in standard deviations.",
    parameters: ["spend", "spend_mean", "spend_std_dev"],
    call: (spend, mean, stdDev) => (spend - mean) / stdDev,
  },
];
