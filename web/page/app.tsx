import { connection } from "./ask.ts";
import { DashboardPage } from "./dashboard/page.tsx";
import { NotebookPage } from "./notebook/page.tsx";

const TROUBLE = {
  lost:
    `The server does not answer. Start it again with --port ${location.port || 80} and open its ` +
    "new link: this page then carries on, and saves what you have typed.",
  refused: "This page has no valid token. Open the whole link that idacode printed.",
};

export function App({ page }: { page?: string }) {
  const state = connection.value;
  return (
    <>
      {state !== "fine" && <p class="banner bad" role="alert">{TROUBLE[state]}</p>}
      {page === "notebook" ? <NotebookPage /> : <DashboardPage />}
    </>
  );
}
