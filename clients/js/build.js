// Makes the types from this checkout's OpenAPI document, compiles the package against them, and bundles the script that
// the server serves. With --check, it fails if the committed script is out of date, and leaves it as it is.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import openapiTS, { astToString } from "openapi-typescript";

const SCRIPT = "../../app/web/assets/likewise.js";
const PRINT_DOCUMENT = `
import json
from app.api.application import create_app
from app.settings import Settings
print(json.dumps(create_app(Settings()).openapi()))`;

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const document = execFileSync("uv", ["run", "python", "-c", PRINT_DOCUMENT], { cwd: "../..", maxBuffer: 2 ** 26 });
writeFileSync("src/schema.d.ts", astToString(await openapiTS(JSON.parse(document), { defaultNonNullable: false })));

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
copyFileSync("src/schema.d.ts", "dist/schema.d.ts");
copyFileSync("../../LICENSE", "LICENSE");

const [{ text }] = buildSync({
  entryPoints: ["src/script.ts"],
  bundle: true,
  minify: true,
  target: "es2022",
  write: false,
  banner: { js: "// Likewise, MIT licence. Built from clients/js by `npm run build`." },
}).outputFiles;
if (!process.argv.includes("--check")) writeFileSync(SCRIPT, text);
else if (readFileSync(SCRIPT, "utf8") !== text) throw new Error("likewise.js is out of date. Run `npm run build` in clients/js.");
