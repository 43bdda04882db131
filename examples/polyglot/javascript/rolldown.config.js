// The host supplies these imports, so the bundler must not look for them.
export default { external: [/^wadi:/] };
