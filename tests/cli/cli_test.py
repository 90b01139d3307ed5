"""The program that the variable INGOT names, on small models that are made here."""

import ast
import functools
import json
import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PROGRAM = Path(os.environ["INGOT"]).resolve()
IS_SANITIZED = re.search(rb"__[at]san_init", PROGRAM.read_bytes()) is not None
ON_WINDOWS = "INGOT_UNDER_WINE" in os.environ
needs_posix = unittest.skipIf(ON_WINDOWS, "it needs POSIX")
ROOT = Path(__file__).resolve().parents[2]
RANDOM = np.random.default_rng(1)
WEIGHT = RANDOM.normal(size=(8, 5)).astype(np.float32)
X = RANDOM.normal(size=(1, 8)).astype(np.float32)
# Each writes into the folder {}.
WRITING_COMMANDS = [
    "run dense.onnx --input x.npy --output-dir {}",
    "compile dense.onnx --name net --output-dir {}",
    "tosa dense.onnx --output {}/file",
    "inspect dense.onnx --dot {}/file",
    "bench dense.onnx --runs 1 --trace {}/file",
]


def contents():
    """All that the current folder holds."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def port(name, shape=None, element_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs, [output], name=output, **attributes)


def save_model(file, nodes, inputs, outputs, weights=(), **options):
    initializers = [numpy_helper.from_array(value, name) for name, value in dict(weights).items()]
    graph = helper.make_graph(nodes, "test", inputs, [port(name) for name in outputs], initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), file, **options)


def save_dense(file, shape=("batch", 8), name="hidden", **options):
    nodes = [node("MatMul", ["x", "w"], name), node("Relu", [name], "y"), node("Neg", ["x"], "z")]
    save_model(file, nodes, [port("x", shape)], ["y", "z"], {"w": WEIGHT}, **options)


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory(prefix="with space "))
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder)
        self.environment = os.environ | {"INGOT_OPENCL_TUNING": f"{folder}/tuning.txt"}
        Path("tuning.txt").touch()
        save_dense("dense.onnx")
        np.save("x.npy", X)

    def ingot(self, line, status=0, says=(), **options):
        words = shlex.split(line)
        finished = subprocess.run(
            [PROGRAM, *words], capture_output=True, text=True, errors="replace", env=self.environment, **options
        )
        self.assertEqual(finished.returncode, status, finished.stderr)
        said = finished.stdout if status == 0 else finished.stderr
        for text in says:
            self.assertIn(text, said)
        return said

    def assert_dense_outputs(self, x):
        self.assertEqual(sorted(file.name for file in Path("out").iterdir()), ["output_0.npy", "output_1.npy"])
        np.testing.assert_allclose(np.load("out/output_0.npy"), np.maximum(x @ WEIGHT, 0), rtol=1e-5, atol=1e-5)
        np.testing.assert_array_equal(np.load("out/output_1.npy"), -x)

    def test_help_names_each_command_and_its_options(self):
        self.ingot("--help", says=["run", "bench", "inspect", "compile", "tosa", "tune", "devices", "Exit status"])
        self.ingot("run --help", says=["--input", "--output-dir", "--backend", "--threads", "--shape", "--compare"])

    def test_bad_usage_gives_status_2(self):
        run = "run dense.onnx --input x.npy --output-dir out"
        for line, cause in {
            "": "Usage",
            "frobnicate": "frobnicate",
            "run": "MODEL",
            "run dense.onnx --input x.npy": "--output-dir",
            f"{run} --backend cpu,cuda": "cuda",
            f"{run} --threads 0": "--threads",
            f"{run} --shape x": "image=1x3x224x224",
            f"{run} --shape x=1x": "extents",
            f"{run} --shape x=-1x8": "extents",
            f"{run} --shape x=1x1x1x1x1x1x1": "6 axes",
            f"{run} --shape x=99999x99999": "elements",
            f"{run} --precision f8": "f8",
            f"{run} --rounding rough": "rough",
            "tosa dense.onnx": "--output",
            "compile dense.onnx --output-dir out --name a/b": "letters, digits",
            "compile dense.onnx --output-dir out --name class": "reserved",
        }.items():
            with self.subTest(line):
                self.ingot(line, status=2, says=[cause])
                self.assertFalse(Path("out").exists())

    def test_each_list_of_back_ends_gives_the_right_outputs(self):
        for options in ["", "--threads 2 --precision f32 --rounding exact"] + [
            f"--backend {names}" for names in ["reference", "opencl", "opencl,cpu", "cpu,opencl,cpu"]
        ]:
            with self.subTest(options):
                self.ingot(f"run --input x.npy dense.onnx --output-dir out {options}", says=["'y' f32[1, 5]"])
                self.assert_dense_outputs(X)
                Path("out/output_0.npy").unlink()

    def test_input_files_give_open_extents_in_any_order_of_bytes_and_axes(self):
        x = RANDOM.normal(size=(3, 8)).astype(np.float32)
        np.save("three.npy", np.asfortranarray(x.astype(">f4")))
        self.ingot("run dense.onnx --input three.npy --output-dir out")
        self.assert_dense_outputs(x)

    def test_open_extents_stay_open_or_come_from_the_shape_option(self):
        save_dense("open.onnx", shape=("batch", "steps", 8))
        self.ingot("inspect open.onnx", says=["marks an open extent"])
        self.ingot("compile open.onnx --name net --output-dir out", status=1, says=["axis 1", "--shape"])
        self.ingot("inspect open.onnx --shape x=2x7x8", says=["'y' f32[2, 7, 5]"])
        self.ingot("inspect open.onnx --shape image=2x7x8", status=1, says=["'image'", "'x'"])

    def test_a_wrong_input_is_told_what_was_expected(self):
        np.save("double.npy", X.astype(np.float64))
        np.save("short.npy", X[:, :7])
        for options, causes in {
            "--input double.npy": ["'x' must be f32[1, 8]", "'double.npy' holds f64[1, 8]"],
            "--input short.npy": ["'x' must be [batch, 8]", "[1, 7]"],
            "--input x.npy --shape x=2x8": ["must be f32[2, 8]", "holds f32[1, 8]"],
            "": ["takes 1 --input, not 0", "'x' f32[1, 8]"],
            "--input x.npy --input x.npy": ["takes 1 --input, not 2"],
            "--input absent.npy": ["absent.npy", "No such file"],
            "--input dense.onnx": ["not a .npy file"],
            "--input x.npy --backend opencl --device no_such_device": ["no_such_device"],
        }.items():
            with self.subTest(options):
                self.ingot(f"run dense.onnx --output-dir out {options}", status=1, says=causes)
                self.assertFalse(Path("out").exists())

    def test_an_index_out_of_range_fails_the_run(self):
        indices = port("i", [1], TensorProto.INT64)
        save_model("gather.onnx", [node("Gather", ["w", "i"], "y")], [indices], ["y"], {"w": WEIGHT})
        np.save("i.npy", np.array([8]))
        self.ingot("run gather.onnx --input i.npy --output-dir out", status=1, says=["out of range"])
        self.assertFalse(Path("out").exists())
        self.ingot("bench gather.onnx --runs 1", says=["median"])

    @needs_posix
    def test_a_failed_write_leaves_no_output_and_keeps_older_ones(self):
        def limit_files_to_the_size_of_output_0():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (128 + 5 * 4,) * 2)

        Path("out").mkdir()
        for name in ["output_0.npy", "net.hpp", "net.safetensors", "file"]:
            Path("out", name).write_text("older")
        before = contents()
        for line in WRITING_COMMANDS:
            for folder in ["out", "new/folder"]:
                with self.subTest(line, folder=folder):
                    limit = limit_files_to_the_size_of_output_0
                    self.ingot(line.format(folder), status=1, says=["cannot save", "too large"], preexec_fn=limit)
                    self.assertEqual(contents(), before)

    def test_a_folder_that_cannot_be_made_or_written_is_named(self):
        Path("locked").mkdir(mode=0o555)
        causes = {
            "x.npy": "cannot make the folder 'x.npy'",
            "new/" + "long" * 99: "cannot make the folder 'new/long" if ON_WINDOWS else "name too long",
        }
        if not os.access("locked", os.W_OK):
            causes["locked"] = "Permission denied"
        before = contents()
        for line in WRITING_COMMANDS:
            for folder, cause in causes.items():
                with self.subTest(line, cause=cause):
                    self.ingot(line.format(folder), status=1, says=[cause])
                    self.assertEqual(contents(), before)

    def test_one_output_that_fails_holds_back_the_others(self):
        Path("out/output_1.npy").mkdir(parents=True)
        for name in ["output_0.npy", "net.hpp"]:
            Path("out", name).write_text("older")
        before = contents()
        self.ingot("run dense.onnx --input x.npy --output-dir out", status=1, says=["output_1.npy", "a folder"])
        self.ingot("compile dense.onnx --name net --output-dir out --depfile absent/net.d", status=1, says=["net.d"])
        self.assertEqual(contents(), before)

    def test_a_bad_model_leaves_no_output(self):
        Path("dense.onnx").write_bytes(Path("dense.onnx").read_bytes()[:-40])
        before = contents()
        for line in WRITING_COMMANDS:
            self.ingot(line.format("out"), status=1, says=["dense.onnx"])
            self.assertEqual(contents(), before)

    @needs_posix
    def test_a_link_or_a_pipe_is_written_through(self):
        Path("real.dot").write_text("older")
        Path("link.dot").symlink_to("real.dot")
        self.ingot("inspect dense.onnx --dot link.dot")
        self.assertTrue(Path("link.dot").is_symlink())
        self.assertIn("digraph", Path("real.dot").read_text())
        os.mkfifo("pipe")
        with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.ingot("inspect dense.onnx --dot pipe")
            self.assertEqual(pipe.read(), Path("real.dot").read_text())

    def test_paths_may_hold_spaces_and_other_scripts(self):
        Path("dense.onnx").rename("my модель.onnx")
        for line in WRITING_COMMANDS:
            self.ingot(line.replace("dense.onnx", "'my модель.onnx'").format("'the 結果'"))
        names = sorted(file.name for file in Path("the 結果").iterdir())
        self.assertEqual(names, ["file", "net.hpp", "net.safetensors", "output_0.npy", "output_1.npy"])

    def test_names_stay_text_in_json_and_cpp(self):
        name = '"}\\\n*/ #error ??/ größe 層 \0 BAD'
        save_dense("named.onnx", name=name)
        Path("named.onnx").write_bytes(Path("named.onnx").read_bytes().replace(b"BAD", b"\xff\xfe\xc0"))
        report = json.loads(self.ingot("bench named.onnx --runs 1 --json --profile --trace trace.json"))
        (event, _) = json.loads(Path("trace.json").read_bytes())["traceEvents"]
        for step in report["profile"][0], event["args"]:
            self.assertEqual(step["name"], name.replace("BAD", "\ufffd" * 3))
        self.ingot("compile named.onnx --name net --output-dir out")
        (literal,) = re.findall(r'std::string_view\((".*"), \d+\)', Path("out/net.hpp").read_text("ascii"))
        self.assertEqual(ast.literal_eval("b" + literal), name.encode().replace(b"BAD", b"\xff\xfe\xc0"))

    def test_control_characters_in_names_never_reach_the_terminal(self):
        name = "a\x1b[2J\r\x07\x7f\u009b\u202e\n  forged"
        inputs = [port(name, [1, 8])]
        save_model("named.onnx", [node("Relu", [name], name + "y")], inputs, [name + "y"])
        save_model("odd.onnx", [node("Odd" + name, [name], name + "y")], inputs, [name + "y"])
        save_model("open.onnx", [node("Relu", [name], "y")], [port(name, [1, name])], ["y"])
        np.save("double.npy", X.astype(np.float64))
        for line in [
            "inspect named.onnx",
            "inspect odd.onnx",
            "inspect open.onnx",
            "inspect named.onnx --shape absent=1",
            "inspect named.onnx --outputs absent",
            "run named.onnx --output-dir out",
            "run named.onnx --output-dir out --input double.npy",
            "run named.onnx --output-dir out --input x.npy --compare reference",
            "bench named.onnx --runs 1 --profile",
            "bench named.onnx --runs 1 --profile --json",
        ]:
            with self.subTest(line):
                finished = subprocess.run([PROGRAM, *line.split()], capture_output=True)
                shown = (finished.stdout + finished.stderr).decode().replace("\r\n" if ON_WINDOWS else "\n", "\n")
                self.assertIn("[2J", shown)
                self.assertTrue(shown.replace("\n", "").isprintable(), ascii(shown))
                self.assertNotIn("\n  forged", shown)

    def test_a_subset_of_the_outputs_can_be_chosen(self):
        self.ingot("run dense.onnx --input x.npy --output-dir out --outputs z,y", says=["output_0.npy: 'z'"])
        np.testing.assert_array_equal(np.load("out/output_0.npy"), -X)

    @needs_posix
    def test_a_signal_leaves_no_draft(self):
        # The program writes its first output as a draft, and then waits for someone to read the second.
        Path("out").mkdir()
        os.mkfifo("out/output_1.npy")
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            words = [PROGRAM, *["run", "dense.onnx", "--input", "x.npy", "--output-dir", "out", "--threads", "2"]]
            heed = functools.partial(signal.signal, number, signal.SIG_DFL)
            with self.subTest(number), subprocess.Popen(words, preexec_fn=heed) as process:
                while not any(Path("out").glob("*.part")) and process.poll() is None:
                    time.sleep(0.01)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
                self.assertEqual(list(Path("out").iterdir()), [Path("out/output_1.npy")])

    @needs_posix
    def test_long_work_shows_progress_on_a_terminal_alone(self):
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        save_dense("large.onnx", shape=(100_000, 8))
        with subprocess.Popen([PROGRAM, "bench", "large.onnx", "--runs", "10000000"], stderr=other_end) as process:
            os.close(other_end)
            shown = ""
            while "runs" not in shown:
                shown += os.read(terminal, 100).decode()
            process.kill()
        self.assertRegex(shown, r"\rTiming: \d+ s, \d+ of 10000000 runs")
        finished = subprocess.run([PROGRAM, "bench", "dense.onnx"], capture_output=True, check=True)
        self.assertEqual(finished.stderr, b"")

    @unittest.skipIf(IS_SANITIZED, "a sanitizer needs more address space")
    @needs_posix
    def test_too_little_memory_for_threads_or_inputs_gives_a_message(self):
        def limit_memory():
            resource.setrlimit(resource.RLIMIT_STACK, (8 << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_AS, (500_000 << 10,) * 2)

        limited = {"status": 1, "preexec_fn": limit_memory, "timeout": 60}
        self.ingot("bench dense.onnx --runs 1 --threads 64", says=["cannot start thread", "of 64"], **limited)
        names = [f"x{i}" for i in range(17)]
        save_model("huge.onnx", [node("Sum", names, "y")], [port(name, [1 << 30]) for name in names], ["y"])
        self.ingot("bench huge.onnx", says=["limit of 64 GiB"], **limited)

    def test_comparison_names_the_first_layer_that_differs(self):
        # The reference sums in double. In f32, 2^25 swallows the 1 in whichever order neighbours are added.
        nodes = [node("Abs", ["x"], "first"), node("MatMul", ["first", "w"], "lossy"), node("Neg", ["lossy"], "last")]
        weight = np.array([[2**25], [1], [1], [-(2**25)]], np.float32) * np.ones((1, 16), np.float32)
        save_model("lossy.onnx", nodes, [port("x", [1, 4])], ["last"], {"w": weight})
        np.save("ones.npy", np.ones((1, 4), np.float32))
        line = "run lossy.onnx --input ones.npy --compare reference --output-dir out"
        self.ingot(line, status=1, says=["cpu and reference first differ at layer 'lossy' (matmul)"])
        self.assertFalse(Path("out").exists())
        self.ingot("run dense.onnx --input x.npy --backend opencl --compare cpu", says=["All 3 layers agree"])

    def test_comparison_finds_what_only_a_rewrite_causes(self):
        # Folding the scale of 1e30 into the filter of 1e30 overflows. One after the other, they do not.
        nodes = [node("Conv", ["x", "w"], "conv"), node("BatchNormalization", ["conv", "s", "0", "0", "1"], "norm")]
        nodes += [node("Neg", ["norm"], "negated"), node("Abs", ["negated"], "last")]
        weights = {"w": [[[[1e30]]]], "s": [1e30], "0": [0], "1": [1]}
        weights = {name: np.array(value, np.float32) for name, value in weights.items()}
        save_model("folded.onnx", nodes, [port("x", [1, 1, 2, 2])], ["last"], weights)
        np.save("tiny.npy", np.full((1, 1, 2, 2), 1e-30, np.float32))
        self.ingot("run folded.onnx --input tiny.npy --compare reference", status=1, says=["'norm'", "rewritten"])

    def test_bench_reports_json_a_profile_and_a_trace(self):
        report = json.loads(self.ingot("bench dense.onnx --runs 7 --json --profile --trace trace.json"))
        self.assertEqual(report["runs"], 7)
        self.assertTrue(0 < report["min_us"] <= report["median_us"] <= report["p90_us"])
        self.assertNotIn("resident_median_us", report)
        self.assertEqual([step["operations"] for step in report["profile"]], ["matmul+relu", "negate"])
        self.assertEqual(report["profile"][0]["name"], "hidden")
        first, second = json.loads(Path("trace.json").read_text())["traceEvents"]
        self.assertEqual((first["ph"], first["dur"], second["ts"]), ("X", report["profile"][0]["us"], first["dur"]))
        self.ingot("bench dense.onnx --input x.npy --runs 1 --profile", says=["GFLOP/s", "matmul+relu", "cpu matmul"])

    def test_bench_on_opencl_also_times_resident_runs(self):
        report = json.loads(self.ingot("bench dense.onnx --runs 3 --json --backend opencl"))
        self.assertGreater(report["resident_median_us"], 0)
        self.ingot("devices", says=["cpu: ", report["device"]])

    def test_inspect_shows_fusions_memory_and_fallbacks(self):
        self.ingot("inspect dense.onnx --dot plan.dot", says=["matmul+relu", "host arena", "steps on cpu: 2"])
        self.ingot("inspect dense.onnx --backend reference", says=["weights: 160 bytes; folded constants: 0 bytes"])
        self.assertIn("matmul+relu", Path("plan.dot").read_text())
        nodes = [node("Sqrt", ["x"], "y"), node("Cast", ["y"], "z", to=TensorProto.FLOAT)]
        save_model("f64.onnx", nodes, [port("x", [1, 8], TensorProto.DOUBLE)], ["z"])
        self.ingot("inspect f64.onnx", says=["unsupported on cpu: 1 sqrt", "steps on reference: "])

    def test_filled_and_empty_inputs_leave_the_graph(self):
        inputs = [port("past", [1, "steps"]), port("axis", [], TensorProto.INT64), port("x", [1, 8])]
        nodes = [node("Concat", ["past", "x"], "all", axis=1), node("CumSum", ["all", "axis"], "y")]
        save_model("sum.onnx", nodes, inputs, ["y"])
        np.save("none.npy", X[:, :0])
        self.ingot("run sum.onnx --fill axis=1 --input none.npy --input x.npy --output-dir out")
        np.testing.assert_allclose(np.load("out/output_0.npy"), X.cumsum(1), atol=1e-5)
        self.ingot("compile sum.onnx --shape past=1x0 --fill axis=1 --name net --output-dir out")
        self.assertNotIn('(builder, "past")', Path("out/net.hpp").read_text())
        self.ingot("inspect sum.onnx --shape past=1x0", status=1, says=["known at import", "--fill axis="])
        self.ingot("inspect sum.onnx --shape past=1x0 --fill axis=0.5", status=1, says=["'axis' is i64"])
        self.ingot("inspect sum.onnx --fill axis=one", status=2, says=["a number"])

    def test_all_unsupported_operators_are_listed(self):
        nodes = [node("Det", ["x"], "first"), node("StringNormalizer", ["first"], "second")]
        save_model("odd.onnx", nodes, [port("x", [2, 2])], ["second"])
        for line in ["inspect odd.onnx", "compile odd.onnx --name odd --output-dir out"]:
            self.ingot(line, status=1, says=["Det 'first'", "StringNormalizer 'second'"])
        self.assertFalse(Path("out").exists())

    def test_compile_writes_builder_calls_and_names_the_files_that_it_read(self):
        save_dense("split.onnx", save_as_external_data=True, location="split.data", size_threshold=0)
        self.ingot("compile split.onnx --name net --output-dir out --shape x=2x8 --depfile net.d")
        self.assertIn('input<float, Shape{2, 8}>(builder, "x")', Path("out/net.hpp").read_text())
        self.assertTrue(Path("out/net.safetensors").read_bytes().endswith(WEIGHT.tobytes()))
        folder = ("Z:" if ON_WINDOWS else "") + str(Path.cwd()).replace(" ", "\\ ")
        self.assertEqual(Path("net.d").read_text(), f"{folder}/out/net.hpp: {folder}/split.onnx {folder}/split.data\n")

    def test_generated_files_hold_no_path_and_no_transposes_that_cancel(self):
        filters = {"w": RANDOM.normal(size=(3, 3, 3, 3)).astype(np.float32)}
        nodes = [node("Conv", ["x", "w"], "a"), node("Relu", ["a"], "b"), node("Conv", ["b", "w"], "y")]
        save_model("conv.onnx", nodes, [port("x", [1, 3, 8, 8])], ["y"], filters)
        for weights in ["embed", "file"]:
            for folder in ["here", "there"]:
                self.ingot(f"compile conv.onnx --name net --output-dir {folder} --weights {weights} --model-class")
            for file in Path("here").iterdir():
                self.assertEqual(file.read_bytes(), Path("there", file.name).read_bytes())
                self.assertNotIn(Path.cwd().name.encode(), file.read_bytes())
        transposed = re.findall(r"transpose<.*?>\(([a-z\d]+)_", Path("here/net.hpp").read_text())
        self.assertEqual([source for source in transposed if source != "weight"], ["input", "conv2d"])

    def test_a_decoder_without_shapes_gets_three_lines(self):
        pasts = [f"past.{i}" for i in range(60)]
        inputs = [port(name, [1, "tokens"]) for name in ["ids", "mask", "positions"]]
        inputs += [port(name, [1, 3, "past", 4]) for name in pasts]
        save_model("decoder.onnx", [node("Concat", pasts, "y", axis=1)], inputs, ["y"])
        line = "compile decoder.onnx --name net --output-dir out"
        said = self.ingot(line, status=1, says=["--shape", "'ids'", "'past.0'", "59 more"])
        self.assertEqual(len(said.splitlines()), 3)
        self.ingot(f"{line} --shape ids=1x1..8 --shape past.0=1x3x1..8x4")

    def test_a_drawing_and_a_trace_of_1000_steps_have_sections(self):
        names = [f"/model/layers.{i // 25}/step{i % 25}" for i in range(1000)]
        nodes = [node("Softmax", [before], name) for before, name in zip(["x", *names], names, strict=False)]
        save_model("deep.onnx", nodes, [port("x", [1, 8])], names[-1:])
        self.ingot("inspect deep.onnx --dot plan.dot")
        drawing = Path("plan.dot").read_text()
        self.assertEqual((drawing.count("filled"), drawing.count("25 softmax on cpu")), (25, 39))
        self.assertEqual(drawing.count("->"), 25 + 39 + 1)
        self.ingot("bench deep.onnx --runs 1 --trace trace.json")
        events = json.loads(Path("trace.json").read_text())["traceEvents"]
        self.assertEqual([event["name"] for event in events[1000:]], [f"/model/layers.{i}" for i in range(40)])

    def test_a_tosa_file_is_a_model_like_any_other(self):
        self.ingot("tosa dense.onnx --output files/dense.tosa")
        self.ingot("run files/dense.tosa --input x.npy --output-dir out", says=["'y' f32[1, 5]"])
        self.assert_dense_outputs(X)
        self.ingot("inspect files/dense.tosa", says=["input 0: 'x' f32[1, 8]", "matmul"])
        self.ingot("compile files/dense.tosa --name net --output-dir code")
        self.assertIn('input<float, Shape{1, 8}>(builder, "x")', Path("code/net.hpp").read_text())
        Path("short.tosa").write_bytes(Path("files/dense.tosa").read_bytes()[:-100])
        self.ingot("inspect short.tosa", status=1, says=["short.tosa", "truncated"])

    def test_tosa_names_the_layers_that_do_not_map_and_keeps_an_older_file(self):
        nodes = [helper.make_node("TopK", ["x", "k"], ["best", "places"], name="sorter")]
        save_model("sort.onnx", nodes, [port("x", [1, 8])], ["best"], {"k": np.array([3])})
        Path("sort.tosa").write_text("older")
        self.ingot("tosa sort.onnx --output sort.tosa", status=1, says=["'sorter'", "cannot sort"])
        self.assertEqual(Path("sort.tosa").read_text(), "older")

    def test_fast_rounding_reaches_each_command(self):
        # An 8-bit file from TOSA rounds in fixed point, which takes halves up. One f32 product takes them to even.
        nodes = [node("QLinearMatMul", ["x", "1", "0", "w", "1", "0", "2", "0"], "half")]
        nodes += [node("DequantizeLinear", ["half", "1", "0"], "y")]
        weights = {"0": np.int8(0), "1": np.float32(1), "2": np.float32(2), "w": np.ones((1, 1), np.int8)}
        save_model("half.onnx", nodes, [port("x", [3, 1], TensorProto.INT8)], ["y"], weights)
        np.save("odd.npy", np.array([[1], [3], [5]], np.int8))
        self.ingot("tosa half.onnx --output half.tosa")
        for rounding, expected in {"exact": [1, 2, 3], "fast": [0, 2, 2]}.items():
            self.ingot(f"run half.tosa --input odd.npy --output-dir out --rounding {rounding}")
            self.assertEqual(np.load("out/output_0.npy").ravel().tolist(), expected)
            self.ingot(f"compile half.tosa --name net --output-dir code --rounding {rounding}")
            self.assertEqual("Rounding::fast" in Path("code/net.hpp").read_text(), rounding == "fast")

    def test_tune_keeps_its_results_for_later_runs(self):
        self.ingot("tune dense.onnx --effort quick", says=["Tuned 1 ", "tuning.txt"])
        self.assertIn("matmul", Path("tuning.txt").read_text())
        self.ingot("run dense.onnx --input x.npy --output-dir out --backend opencl")
        self.assert_dense_outputs(X)

    def test_the_page_of_support_is_current(self):
        self.maxDiff = None
        page = (ROOT / "docs/support.md").read_text()
        self.assertEqual(page, self.ingot("support"), "run: build/ingot support > docs/support.md")


if __name__ == "__main__":
    unittest.main()
