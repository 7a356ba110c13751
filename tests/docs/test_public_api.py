"""The manual names only exported objects, and its signatures have the parameter names of the code."""

import annotationlib
import ast
import functools
import importlib
import inspect
import pkgutil
import re

import pytest

from tests.docs.pages import PAGES, get_page_id, read_blocks, read_inline_code

# The public API is the `__all__` of the modules that the generated reference lists.
PUBLIC_MODULES = [name for page in PAGES for name in re.findall(r"(?m)^::: (\S+)", page.read_text())]
USER_PAGES = [page for page in PAGES if "contributing" not in get_page_id(page).lower()]
DOTTED_NAME = re.compile(r"(?<![\w./-])(?:fourinarow_env|agents|fitting|experiments)(?:\.(?!md\b|py\b)\w+)+")

# Every signature with a parameter name in the manual of release 0.1.0.
RELEASED_SIGNATURES = """
    make(name); from_spec(text); make_seeds(seed, n); legal_mask(boards); plot_board(axes, board, probabilities)
    Board.reward(colour); Pool.draw(rng); FourInARowVecEnv(num_envs); from_sb3(model); Learner.after(history)
    Policy.sample(boards, seeds); ExactPolicy.log_probs(boards); MatchingPolicy.matches(boards, seeds, moves)
    Cognitive.count_iterations(boards, seeds); read_fits(folder); report(study).save(folder); export(file)
    simulator_likelihood(simulator, stimuli, responses); entropy(p, stimuli); cross_entropy(p, q, stimuli)
    kl_divergence(p, q, stimuli); mutual_information(simulators, stimuli); summary_statistics(study)
    double_threats(study); opening_maps(study); opening_habits(study); predict_response_times(study)
    predict_judgements(study, file); predict_attention(model, boards); regress_attention(study, dwell)
    rate_participants(file); trends(metrics); mediation(table)
"""


@functools.cache
def index_public_objects():
    """Map each exported name, and each public method's name with and without its class, to a list of objects."""
    objects_by_name = {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            objects_by_name.setdefault(name, []).append(value)
            for method_name, method in inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else ():
                objects_by_name.setdefault(f"{name}.{method_name}", []).append(method)
                if getattr(value, "_is_protocol", False):  # the manual shows these without a class
                    objects_by_name.setdefault(method_name, []).append(method)
    return objects_by_name


def get_signature(function):
    return inspect.signature(function, annotation_format=annotationlib.Format.STRING)


def find_callees(node):
    """Return the public objects that the expression `node` may name."""
    objects_by_name = index_public_objects()
    match node:
        case ast.Attribute(ast.Call(inner), name):
            result_types = [get_signature(function).return_annotation for function in find_callees(inner)]
            return [method for result in result_types for method in objects_by_name.get(f"{result}.{name}", [])]
        case ast.Attribute(ast.Name(owner) | ast.Attribute(attr=owner), name) if f"{owner}.{name}" in objects_by_name:
            return objects_by_name[f"{owner}.{name}"]
        case ast.Attribute(attr=name) | ast.Name(name):
            return objects_by_name.get(name, [])
    return []


def has_parameters(function, call):
    """Return whether `call` passes each argument to the parameter of that name, by position or by keyword."""
    signature = get_signature(function)
    names = [name for name in signature.parameters if name != "self"]
    argument_names = [argument.id for argument in call.args]
    has_any_keyword = any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values())
    has_keywords = has_any_keyword or all(keyword.arg in names for keyword in call.keywords)
    return names[: len(argument_names)] == argument_names and has_keywords


def parse_signatures(code):
    """Return the calls in `code`, or none if it is an example, in which some argument is not a parameter's name."""
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    except SyntaxError:
        return []
    arguments = [argument for call in calls for argument in call.args]
    return calls if all(isinstance(argument, ast.Name) and argument.id.islower() for argument in arguments) else []


def find_wrong_signatures(code):
    return [
        ast.unparse(call)
        for call in parse_signatures(code)
        if (callees := find_callees(call.func)) and not any(has_parameters(callee, call) for callee in callees)
    ]


def is_public(dotted_name):
    """Return whether `dotted_name` is a public module, one of its exports, or an attribute of one."""
    if dotted_name in PUBLIC_MODULES:
        return True
    for module_name in PUBLIC_MODULES:
        name = dotted_name.removeprefix(f"{module_name}.").partition(".")[0]
        if dotted_name.startswith(f"{module_name}.") and name in importlib.import_module(module_name).__all__:
            pkgutil.resolve_name(dotted_name)
            return True
    return False


def list_imported_names(code):
    imports = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.ImportFrom)]
    return [f"{node.module}.{alias.name}" for node in imports for alias in node.names]


@pytest.mark.parametrize("page", USER_PAGES, ids=get_page_id)
def test_manual_names_only_public_objects(page):
    examples = [block.text for block in read_blocks(page) if block.language in ("python", "py")]
    imported_names = [name for code in examples for name in list_imported_names(code)]
    dotted_names = DOTTED_NAME.findall("\n".join([*examples, *imported_names, *read_inline_code(page)]))

    assert [name for name in dotted_names if not is_public(name)] == []


@pytest.mark.parametrize("page", USER_PAGES, ids=get_page_id)
def test_signatures_have_parameter_names_of_code(page):
    assert [signature for span in read_inline_code(page) for signature in find_wrong_signatures(span)] == []


@pytest.mark.parametrize("signature", re.split(r"\s*[;\n]\s*", RELEASED_SIGNATURES.strip()))
def test_released_signature_has_parameter_names_of_code(signature):
    assert find_callees(parse_signatures(signature)[0].func)
    assert find_wrong_signatures(signature) == []


@pytest.mark.parametrize("signature", ["make_seeds(seed, count)", "report(study).save(path)", "score(folds=1)"])
def test_checker_rejects_wrong_signature(signature):
    assert find_wrong_signatures(signature) == [signature]


@pytest.mark.parametrize("module_name", PUBLIC_MODULES)
def test_docstring_of_every_exported_function_names_its_parameters(module_name):
    module = importlib.import_module(module_name)
    functions = filter(inspect.isfunction, (getattr(module, name) for name in module.__all__))
    undocumented = [
        f"{function.__name__}({name})"
        for function in functions
        for name in get_signature(function).parameters
        if not re.search(rf"(?m)^\s+\**{name}:|`{name}`", function.__doc__)
    ]

    assert undocumented == []
