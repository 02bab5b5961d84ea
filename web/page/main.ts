import { h, render } from "preact";
import "./page.css";
import { App } from "./app.tsx";
import { logIn } from "./ask.ts";

await logIn();
render(h(App, { page: document.body.dataset.page }), document.body);
