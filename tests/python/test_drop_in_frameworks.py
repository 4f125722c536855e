"""feedline.torch under the real torchrun, Lightning and Accelerate, and the examples."""

import contextlib
import runpy
import sys
from pathlib import Path

import pytest

import ddp_job
import feedline as fl
from drop_in_support import (
    DataLoader,
    Image,
    TorchLoader,
    adopt,
    assert_identical,
    assert_same,
    augmented,
    numbered_folder,
    order_of,
    torch,
    torchvision,
    without_pillow,
)

EXAMPLES = Path(__file__).parents[2] / "examples"
# PyTorch's TCP store would listen on every interface, so ranks meet through files instead.
LOOPBACK_ONLY = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}


@pytest.fixture
def torchrun(run_program, tmp_path):
    def run(ranks, *command):
        flags = (
            *(f"--nproc-per-node={ranks}", "--local-addr=127.0.0.1", "--rdzv-backend=c10d"),
            *(f"--rdzv-endpoint={tmp_path}/rendezvous-{ranks}", "--rdzv-conf=store_type=file"),
        )
        env = {**LOOPBACK_ONLY, "CUDA_VISIBLE_DEVICES": ""}
        return run_program(sys.executable, "-m", "torch.distributed.run", *flags, *command, env=env)

    return run


def test_a_job_killed_on_two_ranks_resumes_on_three(torchrun, photos, tmp_path, monkeypatch):
    killed = torchrun(2, ddp_job.__file__, photos, tmp_path, 2)
    assert "SIGKILL" in killed.stderr, killed.stderr
    assert len(torch.load(tmp_path / "checkpoint.pt")["seen"]) == 2
    resumed = torchrun(3, ddp_job.__file__, photos, tmp_path)
    assert resumed.returncode == 0, resumed.stderr

    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "1")
    loader = ddp_job.make_loader(photos, 1, shuffle=True)
    unbroken = [batch for _ in range(ddp_job.EPOCHS) for batch in loader]
    assert_same(torch.load(tmp_path / "checkpoint.pt")["seen"], unbroken)
    assert torch.load(tmp_path / "counts.pt").tolist() == [1] * 23, "the evaluation that followed"


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """A folder that any model learns in a few steps."""
    root = tmp_path_factory.mktemp("colours")
    for colour in ("red", "green", "blue"):
        (root / colour).mkdir()
        for side in range(20, 36):
            Image.new("RGB", (side, side), colour).save(root / colour / f"{side}.jpg")
    return root


@pytest.fixture
def run_example(monkeypatch, tmp_path, capsys):
    """Runs one in this process, by default without Pillow, and gives the lines it printed."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, pillow=False):
        monkeypatch.syspath_prepend((EXAMPLES / name).parent)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        torch.manual_seed(0)
        with contextlib.nullcontext() if pillow else without_pillow():
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def assert_has_learnt(line, start):
    assert line.startswith(start)
    assert float(line.split()[-1]) < 0.6, "chance is 1.1"


def test_the_lightning_example(run_example, colours, no_gpu):
    pytest.importorskip("lightning")
    assert_has_learnt(run_example("lightning_trainer.py", colours)[-1], "step 12:")


def test_the_accelerate_example(run_example, colours):
    pytest.importorskip("accelerate")
    assert_has_learnt(run_example("accelerate_trainer.py", colours)[-1], "epoch 1:")


def test_the_jax_example(run_example, colours):
    pytest.importorskip("jax")
    assert_has_learnt(run_example("jax_trainer.py", colours, "cpu")[-1], "epoch 4:")


def test_the_ddp_example_resumes(run_example, colours, tmp_path, monkeypatch, no_gpu):
    for name, value in {**LOOPBACK_ONLY, "RANK": "0", "WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    for epochs, printed in ((1, {"epoch 0"}), (3, {"epoch 1", "epoch 2"})):
        flags = (f"--epochs={epochs}", f"--init-method=file://{tmp_path}/group-{epochs}")
        lines = run_example("ddp_trainer.py", colours, tmp_path / "checkpoint.pt", *flags)
        assert {line.partition(":")[0] for line in lines} == printed
    assert_has_learnt(lines[-1], "epoch 2:")


@pytest.fixture
def fit(tmp_path):
    """Trains for two epochs with a checkpoint after each step, and gives the batches it saw."""
    lightning = pytest.importorskip("lightning")
    checkpoints = lightning.pytorch.callbacks.ModelCheckpoint

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer, self.seen = torch.nn.Conv2d(3, 1, 16), []

        def training_step(self, batch):
            self.seen.append(batch)
            return self.layer(batch[0]).mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    def run(loader, checkpoint=None):
        saving = [
            checkpoints(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1),
            checkpoints(tmp_path, "{epoch}", save_top_k=-1),
        ]
        trainer = lightning.Trainer(
            accelerator="cpu",
            max_epochs=2,
            callbacks=[] if checkpoint else saving,
            enable_checkpointing=not checkpoint,
            **dict.fromkeys(("logger", "enable_progress_bar", "enable_model_summary"), False),
        )
        model = Recorder()
        with without_pillow():
            trainer.fit(model, loader, ckpt_path=checkpoint and tmp_path / f"{checkpoint}.ckpt")
        return model.seen

    return run


@pytest.mark.parametrize("order", ["generator", "sampler", "distributed"])
def test_a_lightning_checkpoint_resumes_exactly(fit, photos, order, monkeypatch):
    monkeypatch.setattr("feedline._core.launcher_ranks", lambda: (0, 1))
    dataset = numbered_folder(photos, augmented())

    def make():
        options = {
            "generator": {"shuffle": True},
            "sampler": {"sampler": torch.utils.data.DistributedSampler(dataset, 1, 0)},
            "distributed": {"shuffle": True, "distributed": True},
        }
        return DataLoader(dataset, 6, num_workers=2, generator=torch.Generator(), **options[order])

    unbroken = fit(make())
    assert len(unbroken) == 8
    for done in (2, 4, 5):
        assert_same(fit(make(), f"step={done}"), unbroken[done:])
    # From the end of an epoch, Lightning gives the loader no state, but only set_epoch().
    second = fit(make(), "epoch=0")
    assert len(second) == 4
    if order == "distributed":
        assert_same(second, unbroken[4:])


def test_lightning_rebuilds_it_with_its_own_sampler(photos):
    """This is what it does to each loader when it has several devices."""
    rebuild = pytest.importorskip("lightning.pytorch.utilities.data")._update_dataloader
    dataset = numbered_folder(photos, augmented())
    sampler = torch.utils.data.DistributedSampler(dataset, 2, 1)
    loader = rebuild(DataLoader(dataset, 12, shuffle=True, threads=1, device="cpu"), sampler)
    assert (loader.threads, loader.device.type) == (1, "cpu")
    with without_pillow():
        assert order_of(loader) == [list(sampler)]


def test_accelerate_shares_out_native_batches_and_resumes_them(photos):
    prepare = pytest.importorskip("accelerate.data_loader").prepare_data_loader
    pytest.importorskip("accelerate").PartialState(cpu=True)
    dataset = numbered_folder(photos, augmented())

    def prepared(kind, rank):
        torch.manual_seed(0)
        return prepare(kind(dataset, 4, shuffle=True), num_processes=2, process_index=rank)

    for rank in range(2):
        loader = adopt(prepared(DataLoader, rank))
        with without_pillow():
            batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
        assert order_of(batches) == order_of(prepared(TorchLoader, rank))
        resumed = adopt(prepared(DataLoader, rank))
        resumed.load_state_dict(states[0])
        assert_same(tuple(resumed), batches[1:])
    with pytest.raises(fl.ConfigError, match="distributed=True"):
        adopt(prepare(DataLoader(dataset, distributed=True), num_processes=2, process_index=0))


def test_adopt_takes_a_plain_loader_and_refuses_what_it_cannot_see_into(photos):
    class Own(TorchLoader):
        pass

    dataset = numbered_folder(photos, augmented())
    loader = adopt(TorchLoader(dataset, 4, drop_last=True))
    assert loader.is_native
    assert adopt(loader) is loader
    assert order_of(loader) == order_of(TorchLoader(dataset, 4, drop_last=True))
    with pytest.raises(fl.ConfigError, match=r"Derive that class from feedline\.torch"):
        adopt(Own(dataset))
    with pytest.raises(fl.ConfigError, match="takes a DataLoader"):
        adopt(dataset)


@pytest.mark.parametrize(
    "options", [{}, {"use_prefetcher": False}, {"use_multi_epochs_loader": True}]
)
def test_adopt_runs_timms_loader_to_the_same_batches(photos, options):
    data = pytest.importorskip("timm.data")

    def make():
        torch.manual_seed(0)
        return data.create_loader(
            *(data.ImageDataset(str(photos)), 32, 4, True),
            auto_augment="rand-m9-mstd0.5-inc1",
            device=torch.device("cpu"),
            **options,
        )

    ours = adopt(make())
    batches = [[*ours], [*ours]]
    theirs = make()
    assert_identical(batches, [[*theirs], [*theirs]])
    assert "workers will run your code" in getattr(ours, "loader", ours).explain()


def test_adopt_runs_a_trainer_of_transformers_to_the_same_weights(photos, tmp_path):
    transformers = pytest.importorskip("transformers")
    folder = torchvision.datasets.ImageFolder(photos, augmented())

    def collate(rows):
        images, labels = torch.utils.data.default_collate(rows)
        return {"pixel_values": images, "labels": labels}

    def train(prepare):
        torch.manual_seed(0)
        config = transformers.ResNetConfig(hidden_sizes=[8], depths=[1], num_labels=3)
        arguments = transformers.TrainingArguments(
            tmp_path,
            per_device_train_batch_size=4,
            num_train_epochs=2,
            dataloader_num_workers=2,
            use_cpu=True,
            report_to="none",
            save_strategy="no",
        )
        model = transformers.ResNetForImageClassification(config)
        trainer = prepare(transformers.Trainer(model, arguments, collate, folder, folder))
        trainer.train()
        return trainer, dict(model.state_dict()), trainer.evaluate()["eval_loss"]

    trainer, *ours = train(adopt)
    assert_identical(ours, [*train(lambda plain: plain)[1:]])
    for loader in (trainer.get_train_dataloader(), trainer.get_eval_dataloader()):
        assert isinstance(loader.base_dataloader, DataLoader)


def test_a_pretrained_resnet_gives_the_same_classes_on_every_path(public_data, tmp_path):
    timm = pytest.importorskip("timm")
    from drop_in.predictions import paths, scores

    try:
        model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"the weights of timm/resnet18.a1_in1k are out of reach: {error}")
    for folder in sorted((public_data / "imagenet-sample").glob("*/"))[::5]:
        (tmp_path / folder.name).symlink_to(folder)
    all_paths = paths(tmp_path, timm.data.resolve_model_data_config(model))
    theirs, *others = (scores(model, batches).argmax(1) for batches in all_paths.values())
    assert len(theirs.unique()) > 20, "a model that always says the same would agree too"
    assert all(torch.equal(ours, theirs) for ours in others)


@pytest.mark.parametrize(
    ("script", "flags", "rows"),
    [
        ("drop-in", "--quick", 7),
        ("scripts", "--quick", 14),
        ("accuracy", "--classes 2 --seeds 1 --epochs 1", 2),
    ],
)
def test_the_benchmarks_run(run_example, photos, monkeypatch, script, flags, rows):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", "")  # They change it, and this puts it back.
    lines = run_example("../bench/__main__.py", script, photos, *flags.split(), pillow=True)
    assert len(lines) == rows
