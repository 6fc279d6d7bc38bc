from benchmarks.markdown import header, row
from experiments.milgram import data, report
from experiments.milgram.systems import Systems
from experiments.run import Run
from suresvm.features import ConcavityContour, GradientDirections


def main(arguments: list[str] | None = None) -> None:
    run = Run.from_arguments("milgram", arguments)
    source = "nist" if data.has_all_of_nist(run.data) else "mnist"

    def step(name: str, work):
        return run.step(f"{source}-{name}", work)

    def load(transformer):
        return data.load(run.data, run.quick, run.seed, transformer)

    def on_gradients() -> dict:
        systems = Systems(*load(GradientDirections(ink="light")), run.quick, run.seed)
        params = systems.tune()
        found = systems.on_training_outputs(params) | systems.corrected(params)
        return {f"{name}, gradients": answers for name, answers in found.items()}

    train, tests = step("features", lambda: load(ConcavityContour(ink="light")))
    systems = Systems(train, tests, run.quick, run.seed)
    params = step("tuning", systems.tune)
    results, machine = step("folds", lambda: systems.on_folds(params))
    results |= step("training-outputs", lambda: systems.on_training_outputs(params))
    results |= step("corrected", lambda: systems.corrected(params))
    results |= step("gradients", on_gradients)
    networks, settings = step("perceptrons", systems.perceptrons)
    costs = step("costs", lambda: systems.costs(params))

    for name, digits in {"training": train, **tests}.items():
        print(f"{name}: {len(digits.y):,} digits by {len(set(digits.writers))} writers")
    print(f"Tuned on training writers: SVM {params}, {settings}")
    report.print_tables(results | networks, tests, run)
    header("Cost", "", "support vectors", "training, s")
    for name, cost in costs.items():
        row(name, *cost)
    report.draw(results | networks, machine, list(tests), run)


if __name__ == "__main__":
    main()
