"""Images against pools of hosts."""

import functools
import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import scenes as s
from kit import ROOT, imgcheck, refusal, scan, verdicts


def node(name, product=None, capability="", driver="", **labels):
    if product:
        labels |= {"nvidia.com/gpu.product": product, "nvidia.com/cuda.driver-version.full": driver}
        labels |= {"nvidia.com/cuda.driver-version.major": driver[:3]}
        labels |= {
            f"nvidia.com/gpu.compute.{key}": part
            for key, part in zip(("major", "minor"), capability.split("."), strict=True)
        }
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}


def hosts(*nodes):
    Path("nodes.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes}, indent=4))
    return "--hosts", "nodes.json"


def cluster():
    train = {"eks.amazonaws.com/nodegroup": "train"}
    return hosts(
        node("cpu"),
        node("a", "NVIDIA-A100-SXM4-80GB", "8.0", "470.57.02", **train),
        node("b", "NVIDIA-A100-SXM4-80GB", "8.0", "535.104.05", **train, zone="x"),
        node("c", "NVIDIA-A100-SXM4-80GB", "8.0", "535.104.05", **train, zone="y"),
        node("d", "Unheard-Of", "12.0", "580.65.06"),
    )


@functools.cache
def torch():
    return s.torch().write()


def cells(report):
    return {pool["name"]: (pool["status"], pool["reason"]) for pool in report["pools"]}


def judged(report):
    return [pool["name"] for pool in report["pools"] if pool["status"] != "excluded"]


def test_nodes_that_are_alike_make_a_pool_and_each_failing_cell_has_its_reason():
    report = scan(torch(), *cluster(), status=1)
    assert cells(report) == {
        "Unheard-Of": ("failed", "no sm_120 code"),
        "train/470.57.02": ("failed", "driver < 525"),
        "train/535.104.05": ("passed", None),
    }
    assert {one["rule"]: one["pools"] for one in report["findings"] if one["severity"] == "error"} == {
        "gpu-unsupported": ["Unheard-Of"],
        "driver-too-old": ["train/470.57.02"],
    }


def test_a_pool_gives_the_findings_of_a_scan_for_that_host_alone():
    pools = [("V100", "590", "docker"), ("T4", "535", "legacy"), ("T4", "535", "cdi"), ("L4", "550", "gke")]
    pools += [("H100", "570", "docker"), ("A100", "470", "wsl2")]
    text = '[[pool]]\nname = "p{}"\ngpus = ["{}"]\ndriver = "{}"\nruntime = "{}"\n'
    Path("pools.toml").write_text("".join(text.format(i, *pool) for i, pool in enumerate(pools)))
    image = (
        s.compat(s.torch())
        .set(NVIDIA_REQUIRE_CUDA="cuda>=12.4")
        .add("/etc/ld.so.conf.d/0.conf", "/usr/local/cuda/compat\n")
    )
    target = image.add("/etc/ld.so.conf.d/x.conf", s.SYSTEM).write()
    together = scan(target, "--config", "pools.toml")["findings"]
    seen = set()
    for i, (gpu, driver, runtime) in enumerate(pools):
        alone = scan(target, "--config", "pools.toml", "--gpu", gpu, "--driver", driver, "--runtime", runtime)
        assert "pools" not in alone
        messages = sorted(one["message"] for one in alone["findings"])
        assert sorted(one["message"] for one in together if f"p{i}" in one["pools"]) == messages
        seen.add(tuple(messages))
    assert len(seen) == len(pools)


def test_one_command_says_what_breaks_if_a_pool_moves_to_another_driver():
    forced = s.compat(s.torch()).set(LD_LIBRARY_PATH="/usr/local/cuda/compat").write()
    flags = (
        *hosts(node("a", "NVIDIA-L4", "8.9", "535.104.05"), node("b", "Tesla-T4", "7.5", "470.57.02")),
        "--pool",
        "L4",
    )
    imgcheck("scan", torch(), forced, *flags, status=0)
    table = imgcheck("scan", torch(), forced, *flags, "--driver", "580", status=1).stdout.split("\n\n")[-2]
    rows = [line.split(maxsplit=1) for line in table.splitlines()]
    assert rows == [["Image", "L4"], ["580"], [torch(), "ok"], [forced, "fails: compat driver"]]
    assert "did you mean `T4`" in refusal(torch(), *flags, "--pool", "t4")


def test_gke_is_known_by_its_labels():
    labels = {"cloud.google.com/gke-accelerator": "nvidia-tesla-t4", "cloud.google.com/gke-nodepool": "t4"}
    stated, silent = node("a", **labels), node("b", **labels | {"cloud.google.com/gke-nodepool": "new"})
    stated["metadata"]["annotations"] = {"cloud.google.com/cuda.driver-version.full": "580.126.20"}
    arm = node("c", **labels | {"cloud.google.com/gke-nodepool": "arm", "kubernetes.io/arch": "arm64"})
    flags = hosts(stated, silent, arm)
    assert cells(scan(torch(), *flags))["t4"] == ("failed", "driver off the path")
    assert "fix" in scan(torch(), *flags, "--pool", "t4")["findings"][0]
    assert "fix" not in scan(torch(), *hosts(stated, node("d", "NVIDIA-L4", "8.9", "580.65.06")))["findings"][0]
    flags = hosts(stated, silent, arm)
    flags += ("-e", "LD_LIBRARY_PATH=/usr/local/nvidia/lib64")
    assert cells(scan(torch(), *flags)) == {
        "arm": ("unknown", "arm64 image"),
        "new": ("unknown", "its driver"),
        "t4": ("passed", None),
    }
    Path(".imgcheck.toml").write_text('[[pool]]\nname = "new"\ndriver = "470"\n')
    report = scan(torch(), *flags, "--pool", "new,t4")
    assert cells(report)["new"] == ("failed", "driver < 525")
    assert report["affinity"][-1].endswith('gke-nodepool, operator: In, values: ["t4"]}')


@pytest.mark.parametrize(
    "table",
    [
        "name, driver_version, compute_cap\nTesla T4, 470.57.02, 7.5\nTesla T4, 470.57.02, 7.5\n",
        "\ufeffindex, driver_version, name, memory.total [MiB]\r\n0, 470.57.02, Tesla T4, 15360 MiB\r\n",
        "470.57.02, 15360, Tesla T4\n",
    ],
)
def test_nvidia_smis_table_is_read(table):
    assert cells(scan(torch(), "--hosts", "-", input=table)) == {"T4": ("failed", "driver < 525")}


def test_a_file_with_no_hosts_is_refused():
    assert "stdin: line 2: this names no GPU" in refusal(torch(), "--hosts", "-", input="T4, 535.1\nhello\n")
    assert "no host with an NVIDIA GPU" in refusal(torch(), *hosts(node("cpu")))
    assert "pod.yaml: line 1: this is not" in refusal(torch(), "--hosts", s.pod()[1])


def requiring(*terms):
    terms = [
        {"matchExpressions": [dict(zip(("key", "operator", "values"), test, strict=False)) for test in term]}
        for term in terms
    ]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


@pytest.mark.parametrize(
    ("spec", "pools"),
    [
        ({"nodeSelector": {"zone": "y"}}, ["train/535.104.05"]),
        ({"nodeName": "a"}, ["train/470.57.02"]),
        (requiring([("zone", "NotIn", ["x", "y"])]), ["Unheard-Of", "train/470.57.02"]),
        (
            requiring([("zone", "Exists")], [("nvidia.com/gpu.compute.major", "Gt", ["9"])]),
            ["Unheard-Of", "train/535.104.05"],
        ),
        (requiring([("zone", "Exists")]) | {"nodeSelector": {"nvidia.com/gpu.compute.major": "12"}}, []),
    ],
)
def test_selectors_and_affinity_narrow_the_pools(spec, pools):
    assert judged(scan(torch(), *cluster(), *s.pod(spec=spec))) == pools


def test_the_policy_names_pools_and_keeps_images_to_some():
    pools = '[host]\ndriver = "535"\n[[pool]]\nname = "old"\ngpus = ["P40"]\nlabels = { tier = "batch" }\n'
    Path(".imgcheck.toml").write_text(pools + '[[pool]]\nname = "new"\ngpus = ["H100"]\n')
    assert cells(scan(torch())) == {"old": ("failed", "no sm_61 code"), "new": ("passed", None)}
    assert judged(scan(torch(), *s.pod(spec={"nodeSelector": {"tier": "serve"}}))) == ["new"]
    assert judged(scan(torch(), *s.pod(spec=s.on_gpu("Tesla-P40")))) == ["old"]
    with open(".imgcheck.toml", "a") as policy:
        policy.write('[[scope]]\nimages = ["oci:*"]\npools = ["new"]\n')
    assert judged(scan(torch(), status=0)) == ["new"]


def test_the_printed_affinity_admits_just_the_pools_that_pass():
    target = (
        s.torch(code=["sm_75", "sm_86", "compute_90"])
        .set(NVIDIA_REQUIRE_CUDA="cuda>=12.2 driver>=525,driver<526")
        .write()
    )
    gpus = {"V100": "7.0", "T4": "7.5", "A100": "8.0", "L4": "8.9", "H100": "9.0"}
    drivers = ("520.61.05", "525.60.13", "530.30.02", "535.54.03", "550.54.14")
    flags = hosts(*(node(gpu + driver, gpu, cc, driver) for gpu, cc in gpus.items() for driver in drivers))
    passing = [name for name, (status, _) in cells(scan(target, *flags)).items() if status == "passed"]
    assert len(passing) == 7
    text = imgcheck("scan", target, *flags).stdout
    table = text[text.index("\nImage ") :]
    assert table.count("  ok") == 7 and table.count("fails: ") == 18 and max(map(len, table.splitlines())) <= 120
    affinity = imgcheck("scan", target, "--format", "affinity").stdout
    pod = "apiVersion: v1\nkind: Pod\nspec:\n  containers: [{image: a, resources: {limits: {nvidia.com/gpu: 1}}}]\n"
    pod += "".join(f"  {line}\n" for line in affinity.splitlines())
    assert judged(scan(target, *flags, "--deployment", "-", input=pod, status=0)) == passing


def test_a_known_finding_is_new_in_another_pool():
    old, other = node("a", "Tesla-T4", "7.5", "470.57.02"), node("b", "NVIDIA-A10", "8.6", "470.57.02")
    imgcheck("scan", torch(), *hosts(old), "--report", "json=baseline.json", status=1)
    imgcheck("scan", torch(), *hosts(old), "--baseline", "baseline.json", status=0)
    assert verdicts(scan(torch(), *hosts(old, other), "--baseline", "baseline.json", status=1)) == [
        ("error", "driver-too-old")
    ]


def test_the_table_is_in_every_format_that_can_hold_one():
    flags = hosts(node("a", "<b>|T4", "7.5", "470.57.02"), node("b", "NVIDIA-L4", "8.9", "580.65.06"))
    imgcheck("scan", torch(), *flags, *s.pod(), "--report", "json=report.json")
    jsonschema.validate(
        json.loads(Path("report.json").read_text()), json.loads((ROOT / "docs/report.schema.json").read_text())
    )
    text, markdown, html, junit = (
        imgcheck("report", "report.json", "--format", name).stdout for name in ("text", "markdown", "html", "junit")
    )
    assert "fails: driver < 525  ok" in text and "nodeSelectorTerms" in text
    assert "as Pod/job: app | fails: driver &#60; 525 | ok |" in markdown and "&#60;b&#62;\\|T4" in markdown
    assert "<small>driver &#60; 525</small>" in html and "<b>|T4" not in html
    outcomes = {case.get("name"): case[0].tag for case in ElementTree.fromstring(junit).iter("testcase")}
    assert (outcomes["pool <b>|T4"], outcomes["pool L4"]) == ("failure", "system-out")
