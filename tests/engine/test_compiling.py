import subprocess
import sys

CALLER = "from sspx import kernel\nfrom callee import step\n@kernel\ndef twice(x):\n    return step(step(x))\n"


def test_the_cache_is_reused_until_a_callee_in_another_file_changes(tmp_path):
    def run(step):
        (tmp_path / "callee.py").write_text(f"from sspx import kernel\n@kernel\ndef step(x):\n    return x + {step}\n")
        line = [sys.executable, "-B", "-c", "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(1), run(1), run(10)] == [["2", "0"], ["2", "1"], ["20", "0"]]
