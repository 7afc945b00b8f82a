import { onDemand } from "../ui";

const Portal = onDemand(() => import("../portal"));

export function App() {
  return <Portal />;
}
