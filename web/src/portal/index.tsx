/** The compliance portal: its navigation, and the rules in force that most screens need. */

import {
  Database,
  History as HistoryIcon,
  KeyRound,
  ScrollText,
  ShieldCheck,
  Siren,
  Tags,
  UserRoundSearch,
  Users as UsersIcon,
} from "lucide-preact";
import { api, call } from "../api/client";
import { useLoad } from "../api/hooks";
import { href, route } from "../route";
import { Badge, Loaded } from "../ui";
import { Keys } from "./access/Keys";
import { Users } from "./access/Users";
import { AuditLog } from "./audit/AuditLog";
import { Emergencies } from "./audit/Emergencies";
import { Patients } from "./patient/Patients";
import { Categories } from "./rules/Categories";
import { History } from "./rules/History";
import { RulesProvider } from "./rules/inForce";
import { Policy } from "./rules/Policy";
import { Sources } from "./Sources";
import "./portal.css";

const PATIENTS = { id: "patients", label: "Patients", icon: UserRoundSearch, Screen: Patients };
const GROUPS = {
  Oversight: [
    PATIENTS,
    { id: "audit", label: "Audit log", icon: ScrollText, Screen: AuditLog },
    { id: "emergencies", label: "Break-glass", icon: Siren, Screen: Emergencies },
  ],
  Rules: [
    { id: "policy", label: "Policy", icon: ShieldCheck, Screen: Policy },
    { id: "categories", label: "Categories", icon: Tags, Screen: Categories },
    { id: "history", label: "History", icon: HistoryIcon, Screen: History },
  ],
  Site: [
    { id: "users", label: "Users", icon: UsersIcon, Screen: Users },
    { id: "keys", label: "Keys", icon: KeyRound, Screen: Keys },
    { id: "sources", label: "Sources", icon: Database, Screen: Sources },
  ],
};
const SCREENS = Object.values(GROUPS).flat();

export default function Portal() {
  const { id: current, Screen } = SCREENS.find(({ id }) => id === route.value[0]) ?? PATIENTS;
  const rules = useLoad((signal) => call(api.GET("/api/portal/rules", { signal })), [current], {
    keep: true,
  });
  const counts = useLoad(
    (signal) => call(api.GET("/api/portal/emergencies/counts", { signal })),
    [current],
    { keep: true },
  );
  return (
    <div class="portal">
      <nav class="portal-nav" aria-label="Portal">
        {Object.entries(GROUPS).map(([group, screens]) => (
          <div key={group}>
            <p class="eyebrow">{group}</p>
            {screens.map(({ id, label, icon: Icon }) => (
              <a key={id} href={href(id)} aria-current={id === current ? "page" : undefined}>
                <Icon />
                <span class="grow">{label}</span>
                {id === "emergencies" && !!counts.data?.waiting && (
                  <Badge tone="warning">
                    {counts.data.waiting}
                    <span class="visually-hidden"> to review</span>
                  </Badge>
                )}
              </a>
            ))}
          </div>
        ))}
      </nav>
      <div class="portal-page" key={current}>
        <Loaded of={rules}>
          {(loaded) => (
            <RulesProvider loaded={loaded}>
              <Screen counts={counts} />
            </RulesProvider>
          )}
        </Loaded>
      </div>
    </div>
  );
}
