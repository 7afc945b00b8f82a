import "@fontsource-variable/inter";
import "./styles/tokens.css";
import "./styles/base.css";
import { render } from "preact";
import { App } from "./shell/App";

render(<App />, document.body);
