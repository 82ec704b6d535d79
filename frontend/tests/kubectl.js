// Runs kubectl against the test's own control plane, whose files are in the folder RIG.
import { execFileSync } from "node:child_process";

const { RIG } = process.env;

export const KUBECONFIG_PATH = `${RIG}/kubeconfig`;

/** Runs kubectl with these arguments, and returns what it printed. */
export function kubectl(...args) {
  const flags = ["--kubeconfig", KUBECONFIG_PATH, "--cache-dir", `${RIG}/cache`];
  return execFileSync(`${RIG}/kubectl`, [...flags, ...args], { encoding: "utf8" });
}
