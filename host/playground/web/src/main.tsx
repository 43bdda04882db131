import { render } from "preact";
import { restore } from "./keeping";
import { App } from "./ui/App";
import { step } from "./ui/Tour";
import "./ui/theme.css";
import "./ui/layout.css";
import "./ui/graph.css";
import "./ui/results.css";

if (await restore()) step.value = 0;
render(<App />, document.body);
