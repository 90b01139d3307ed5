// Runs a WebAssembly program, and ends with its status.
const { WASI } = require("wasi");
const wasi = new WASI({ version: "preview1", returnOnExit: true });
const program = new WebAssembly.Module(require("fs").readFileSync(process.argv[2]));
process.exit(wasi.start(new WebAssembly.Instance(program, { wasi_snapshot_preview1: wasi.wasiImport })));
