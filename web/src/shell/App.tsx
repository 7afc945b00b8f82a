import { Lock } from "lucide-preact";
import { useLoad } from "../api/hooks";
import { Empty, Failed, Loading, onDemand } from "../ui";
import { PatientSearch } from "../workspace/patient/PatientSearch";
import { Workspace } from "../workspace/Workspace";
import { IdleGuard } from "./IdleGuard";
import { SignIn } from "./SignIn";
import { refreshSession, session, type User } from "./session";
import { TopBar } from "./TopBar";
import "./shell.css";

const Portal = onDemand(() => import("../portal"));

export function App() {
  const { error, reload } = useLoad(refreshSession, []);
  if (!session.value) {
    return <main>{error ? <Failed message={error} onRetry={reload} /> : <Loading />}</main>;
  }
  const { user, demo, idle_seconds } = session.value;
  if (!user) return <SignIn ways={session.value} />;
  return (
    <>
      <TopBar user={user} demo={demo}>
        {user.workspace && !user.portal && <PatientSearch />}
      </TopBar>
      <main>
        <Screens user={user} />
      </main>
      <IdleGuard idleSeconds={idle_seconds} />
    </>
  );
}

function Screens({ user }: { user: User }) {
  if (user.portal) return <Portal />;
  if (user.workspace) return <Workspace />;
  return (
    <Empty icon={Lock} title={`There are no screens for the ${user.role} role`}>
      The web app is for clinicians and privacy officers. Ask your privacy officer for a key to the
      API, or for another role.
    </Empty>
  );
}
