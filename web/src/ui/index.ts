export { Button, IconButton } from "./Button";
export { Dialog } from "./Dialog";
export * from "./Fields";
export * from "./format";
export { Failed, Loaded, onDemand } from "./Loaded";
export * from "./States";
export { type Column, Table } from "./Table";
export { type Tab, Tabs } from "./Tabs";
