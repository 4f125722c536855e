"""NumPy images on their way to Albumentations: only the crop is decoded, and no result changes."""

import gc
import importlib.util
import inspect
import linecache
import os
import random
import textwrap

import pytest

from drop_in_support import DataLoader, Image, TorchLoader, assert_identical

pytest.importorskip("albumentations")

from drop_in.pipelines import Samples

FIRST, LAST = map(int, os.environ.get("FEEDLINE_BODY_SEEDS", "1-1000").split("-"))
WHOLE = "are decoded whole", "NumPy needs an image's pixels"

PRELUDE = """
import functools, io, sys, traceback, warnings, zlib
import albumentations as A, cv2, numpy as np, torch
from cv2 import imread
from PIL import Image

def pipeline(*steps, **options):
    return A.Compose([*steps, A.HorizontalFlip()], seed=0, **options)

crop = pipeline(A.RandomResizedCrop((24, 24)))

def callers(name):
    return np.asarray(sys._getframe(1).f_locals[name])

def read(path, reverses=True):
    image = cv2.imread(path)
    if image is None:
        raise FileNotFoundError(path)
    return image[:, :, ::-1] if reverses else image
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, write_photo):
    """Three large JPEGs, and then files that go other ways."""
    folder = tmp_path_factory.mktemp("arrays")
    photo = Image.open(write_photo(folder / "3.png", (161, 219)))
    turned = Image.Exif()
    turned[0x112] = 6
    for number, sampling in enumerate(["4:4:4", "4:2:2", "4:2:0"]):
        photo.save(folder / f"{number}.jpg", quality=99, subsampling=sampling)
    photo.convert("L").save(folder / "4.jpg", quality=100)
    photo.save(folder / "5.jpg", quality=98, exif=turned)
    (folder / "6.jpg").write_bytes((folder / "0.jpg").read_bytes()[:9000])
    return [*map(str, sorted(folder.iterdir())), str(folder / "missing.jpg")]


@pytest.fixture
def write_module(tmp_path):
    def write(source):
        path = tmp_path / "script.py"
        path.write_text(PRELUDE + textwrap.dedent(source))
        spec = importlib.util.spec_from_file_location("script", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return write


def as_it_is(sample):
    return sample


def compare(dataset):
    """Returns our loader's explanation."""
    options = {"batch_size": None, "collate_fn": as_it_is, "num_workers": 1}
    ours = DataLoader(dataset, **options)
    for index, pair in enumerate(zip(ours, TorchLoader(dataset, **options), strict=True)):
        assert_identical(*pair, f"sample {index}")
    assert "is not as Feedline knows it" not in ours.explain()
    return ours.explain()


def decodes_whole(module, files):
    explanation = compare(Samples(9, lambda index: module.load(files[index % 3])))
    return any(cause in explanation for cause in WHOLE)


CROPPED = {
    "step by step": """
        def load(path, augment=crop):
            image = cv2.imread(path)
            assert image is not None
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            height, width = image.shape[:2]
            if augment:
                augmented = augment(image=image)
                image = augmented["image"]
            return image, height, width
    """,
    "in one line": "load = lambda path: crop(image=imread(path)[..., ::-1].copy())",
    "by a helper": "def load(path): return crop(image=read(path))",
    "from bytes": "load = lambda path: crop(image=cv2.imdecode(np.fromfile(path, 'u1'), 1))",
    "from Pillow": "load = lambda path: crop(image=np.array(Image.open(path).convert('RGB')))",
    "in a comprehension": """
        def load(path):
            return [crop(image=np.asarray(each))["image"] for each in [Image.open(path)]]
    """,
    "in a decorated method with a private helper, super() and a closure": """
        def make(augment):
            class Base:
                def __call__(self, path):
                    return len(path)

            class Own(Base):
                def __read(self, path, *, flags=cv2.IMREAD_COLOR):
                    return cv2.imread(path, flags)

                @torch.no_grad()
                def __call__(self, path):
                    image: np.ndarray = self.__read(path)
                    return augment(image=image), super().__call__(path)

            return Own()

        load = make(crop)
    """,
    "with a mask and boxes": """
        detect = pipeline(A.RandomCrop(90, 70), bbox_params=A.BboxParams("pascal_voc", []))

        def load(path):
            image = cv2.imread(path)
            mask = np.indices(image.shape[:2], np.uint8)[0]
            return detect(image=image, mask=mask, bboxes=[[9, 20, 150, 100]])
    """,
}


@pytest.mark.parametrize("name", CROPPED)
def test_only_the_crop_is_decoded(write_module, files, name):
    assert not decodes_whole(write_module(CROPPED[name]), files)


NOT_CROPPED = {
    "a crop that comes second": "pipeline(A.VerticalFlip(), A.RandomCrop(9, 9))",
    "a crop that may not happen": "pipeline(A.RandomCrop(9, 9, p=0.5))",
    "a pipeline that may not run": "pipeline(A.RandomCrop(9, 9), p=0.5)",
    "a crop that pads": "pipeline(A.RandomCrop(200, 9, pad_if_needed=True))",
    "a subclass that looks": "pipeline(type('Own', (A.CenterCrop,), {'apply': look})(9, 9))",
    "a crop that was made to look": "pipeline(made_to_look(A.CenterCrop(9, 9)))",
    "a function of the user's": "lambda image: (type(image), crop(image=image), image.sum())",
}


@pytest.mark.parametrize("name", NOT_CROPPED)
def test_what_may_read_the_whole_image_gets_it(write_module, files, name):
    source = f"""
        def look(self, img, **params):
            return A.CenterCrop.apply(self, img, **params) + img[0, 0]

        def made_to_look(step):
            step.get_params_dependent_on_data = lambda params, data: {{
                "crop_coords": (0, 0, 1 + int(data["image"].mean()), 9)
            }}
            return step

        augment = {NOT_CROPPED[name]}

        def load(path):
            return crop(image=cv2.imread(path)), augment(image=cv2.imread(path))
    """
    assert decodes_whole(write_module(source), files)


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        ("A.Compose", "preprocess"),
        ("crop", "preprocess"),
        ("A.BasicTransform", "update_transform_params"),
    ],
)
def test_a_method_that_the_user_has_replaced_sees_the_pixels(write_module, files, owner, method):
    source = f"""
        sums, original = [], {owner}.{method}

        def looking(*args, **kwargs):
            sums.append(int(kwargs.get("data", args[-1])["image"].sum()))
            return original(*args, **kwargs)

        def load(path):
            {owner}.{method} = looking
            return crop(image=cv2.imread(path)), [*sums]
    """
    assert decodes_whole(write_module(source), files)


def test_threads_that_are_guarded_at_once_and_share_an_image(write_module, files):
    source = """
        from concurrent.futures import ThreadPoolExecutor

        centre = A.Compose([A.CenterCrop(30, 30)])

        def load(path):
            warnings.simplefilter("error", RuntimeWarning)
            image = cv2.imread(path)
            with ThreadPoolExecutor(8) as pool:
                views = [*pool.map(lambda _: centre(image=image[..., ::-1]), range(16))]
            return centre(image=image), views, warnings.filters[0][0]
    """
    module = write_module(source)
    compare(Samples(30, lambda index: module.load(files[index % 3])))


def test_a_large_image_that_is_used_often_is_decoded_at_most_twice(
    write_module, write_photo, tmp_path
):
    source = """
        from feedline.torch._deferred.description import Description

        def load(path):
            sources, original = [], Description._source_and_steps

            def counting(self):
                sources.append(original(self))
                return sources[-1]

            Description._source_and_steps = counting
            views(path)
            Description._source_and_steps = original
            return sum(isinstance(source, bytes) for source, _ in sources)

        def views(path):
            image = cv2.imread(path)
            return [crop(image=image.copy()) for _ in range(8)]
    """
    module, path = write_module(source), str(write_photo(tmp_path / "large.jpg", (1200, 1600)))
    assert [*DataLoader(Samples(3, lambda _: module.load(path)), None, num_workers=1)] == [1, 2, 2]


@pytest.mark.parametrize(
    "leak",
    [
        "seen = locals()['image']",
        "seen = eval('image')",
        "seen = sys._getframe().f_locals['image']",
        "class Holder: image = cv2.imread(path)\n    seen = Holder.image",
        "global kept; kept = cv2.imread(path); crop(image=kept); seen = globals()['kept']",
        "def inner(): image = cv2.imread(path); return locals()\n    seen = inner()['image']",
        "seen = (lambda: image)()",
        "seen = callers('image')",
        "image += 1; seen = image",
        "seen = functools.cache(read)(path)",
        "seen, = map(cv2.imread, [path])",
    ],
)
def test_no_stand_in_leaks(write_module, files, leak):
    lines = ["image = cv2.imread(path)", leak, "return crop(image=image), type(seen), seen"]
    assert decodes_whole(write_module("\n    ".join(["def load(path):", *lines])), files)


def test_a_script_that_was_edited_after_its_import_runs_as_it_was(write_module, files):
    source = "def load(path): return crop(image=cv2.imread(path)), 1"
    module = write_module(source)
    write_module(source.replace("1", "2"))
    linecache.checkcache()
    assert decodes_whole(module, files)


def test_a_function_without_a_source_runs_as_it_is(write_module, files):
    module = write_module("exec('def load(path): return crop(image=cv2.imread(path))')")
    assert decodes_whole(module, files)


def test_errors_and_warnings_name_the_users_lines(write_module, files):
    source = """
        def warning(path):
            warnings.warn(path, stacklevel=2)
            return path

        def load(path):
            try:
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    image = read(warning(path))
                image = (
                    np
                    .reshape(image, (-1, 7, 3) if "1.jpg" in path else image.shape)
                )
                augment = None if "2.jpg" in path else crop
                return augment(image=image), caught[0].lineno
            except (FileNotFoundError, TypeError, ValueError) as error:
                frames = traceback.extract_tb(error.__traceback__)
                return str(error), [tuple(frame) for frame in frames]
    """
    module = write_module(source)
    compare(Samples(3 * len(files), lambda index: module.load(files[index % len(files)])))


def test_the_trainers_own_function_is_not_changed(write_module, files):
    module = write_module(CROPPED["by a helper"])
    code = module.load.__code__
    assert not decodes_whole(module, files)
    assert module.load.__code__ is code


OPENINGS = [
    *("cv2.imread(path)", "imread(path, cv2.IMREAD_COLOR_RGB)", "read(path)", "read(path, False)"),
    *("np.array(Image.open(path).convert('RGB'))", "np.asarray(Image.open(path))"),
    "cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)",
]
CHANGES = [
    *("{}", "{}.copy()", "{}[:, :, ::-1]", "{}[..., ::-1]", "cv2.cvtColor({}, cv2.COLOR_BGR2RGB)"),
    *("{}[::-1]", "{}[5:, :, :]", "cv2.cvtColor({}, cv2.COLOR_BGR2HSV)", "np.array({})"),
    *("cv2.resize({}, (70, 60))", "({} if len(seen) % 2 else y)"),
]
PIPELINES = [
    *("A.RandomResizedCrop((24, 24))", "A.RandomCrop(30, 40)", "A.CenterCrop(31, 33)"),
    *("A.RandomSizedCrop((20, 40), (9, 9))", "A.Crop(3, 4, 50, 40)", "A.Resize(20, 20)"),
    # Whole rows, a part of one, and a window that may not fit.
    *("A.Crop(0, 9, 219, 30)", "A.Crop(3, 7, 50, 8)", "A.RandomCrop(161, 100)"),
]
AUGMENTING = "seen.append({augment}(image={value}))"
STATEMENTS = [
    *["{name} = {value}", AUGMENTING] * 4,
    "{name} = {augment}(image={value})['image']",
    "{augment}(image={value})['image'][:] = 7",
    "seen.append({augment}(image={name}, mask={value}))",
    "{name}[9:20, 3:90] = 200",
    "{name}[..., ::-1][:30, :, 0] = 3",
    "cv2.circle({name}, (40, 40), 30, (1, 2, 3), -1)",
    "torch.from_numpy({name})[:50] = 9",
    "{name}.shape = {name}.shape[1], {name}.shape[0], 3",
    "seen.append((x is y, {name} is None, {name}.shape))",
    "seen.append((type({name}), {name}.strides, {name}.flags.writeable))",
    "seen.append([zlib.crc32({value}.tobytes()) for _ in 'ab'])",
    "seen.append(np.shares_memory(x, y))",
    "seen.append({name})",
]


def random_body(seed):
    draw = random.Random(seed)

    def value():
        text = draw.choice([draw.choice(OPENINGS), "x", "x", "y"])
        for _ in range(draw.choice([0, 1, 1, 2])):
            text = draw.choice(CHANGES[: draw.choice([5, len(CHANGES)])]).format(text)
        return text

    second = draw.choice([draw.choice(OPENINGS), draw.choice(CHANGES[:5]).format("x")])
    statements = [f"x = {draw.choice(OPENINGS)}", f"y = {second}"]
    for statement in [*draw.choices(STATEMENTS, k=draw.randint(1, 5)), AUGMENTING]:
        augment = f"augments[{draw.randrange(len(PIPELINES))}]"
        statements.append(statement.format(name=draw.choice("xy"), value=value(), augment=augment))
    return "\n".join(
        [
            "def load(path, seen):",
            "    if path is None:",
            "        return crop(image=np.zeros((30, 30, 3), np.uint8))",
            *(f"    {statement}" for statement in statements),
        ]
    )


def test_random_bodies_give_what_pytorchs_loader_gives(write_module, files, tmp_path):
    shared = write_module(f"augments = [*map(pipeline, [{', '.join(PIPELINES)}])]")
    # Each has a file of its own, since guarding a function compiles all of its file.
    paths = [tmp_path / f"{seed}.py" for seed in range(FIRST, LAST + 1)]
    for path in paths:
        path.write_text(random_body(int(path.stem)))

    def run(index):
        gc.freeze()  # Or each function would be looked for among all objects.
        path, names = paths[index], {**vars(shared)}
        exec(compile(path.read_text(), path, "exec"), names)
        load, seen = names["load"], []
        code = load.__code__
        load(None, seen)
        is_our_worker = not inspect.isbuiltin(shared.cv2.imread)
        assert (load.__code__ is not code) == is_our_worker
        for file in [files[index % 3], files[index % len(files)]]:
            try:
                load(file, seen)
            except Exception as error:
                seen.append(type(error))
        return seen

    compare(Samples(len(paths), run))
