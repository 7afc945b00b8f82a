export default function Portal() {
  return <h1>Compliance portal</h1>;
}
