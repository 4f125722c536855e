// A source and a Map whose Python code runs in worker processes. Each wraps the ordinary one, which
// still answers all but the rows.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "feedline/detail/waiting.h"
#include "feedline/op.h"
#include "feedline/source.h"
#include "interpreter.h"
#include "samples.h"
#include "task_queue.h"

namespace feedline::python {
namespace {

using SharedQueue = std::shared_ptr<TaskQueue>;

/// From the feeder's try to the one that collects it, a task is kept in its sample's first value,
/// as the deleter of a null record. So it ends with the sample, as when its batch is dropped.
struct KeptTask {
  std::shared_ptr<Task> task;

  void operator()(detail::ContentRecord* /*null*/) const {}
  void put_in(Value& value) const { value.locate({.path = {}, .record = {nullptr, *this}}); }
  static std::shared_ptr<Task> in(const Value& value) {
    if (value.form() != Value::Form::kLocated) return nullptr;
    const KeptTask* kept = std::get_deleter<KeptTask>(value.location().record);
    return kept != nullptr ? kept->task : nullptr;
  }
};

class WorkerSource final : public NonBlockingSource {
 public:
  WorkerSource(AnySource local, Target target, SharedQueue queue)
      : local_(std::move(local)),
        schema_(std::make_shared<Schema>(local_->schema())),
        target_(std::move(target)),
        queue_(std::move(queue)) {}

  std::int64_t size() const override { return local_->size(); }
  Schema schema() const override { return *schema_; }
  std::string name(std::int64_t index) const override { return local_->name(index); }
  std::vector<std::string> classes() const override { return local_->classes(); }
  std::uint64_t fingerprint() const override { return local_->fingerprint(); }
  std::shared_ptr<const IndexSampler> sampler(bool shuffle) const override {
    return local_->sampler(shuffle);
  }

  /// The feeder's turn queues a whole batch, which lets rows go in runs. That needs no GIL.
  SourceTraits traits() const override {
    return {.with_gil = [](const std::function<void()>& reads) { reads(); }};
  }

  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override {
    std::shared_ptr<Task> task = KeptTask::in(sample[0]);
    if (!task) {
      const auto is_set = [](const Value& value) { return value.form() != Value::Form::kUnset; };
      if (std::ranges::any_of(sample, is_set)) return ReadStatus::kDone;  // By an earlier try.
      if (!context.may_wait() && !context.holds_gil()) return ReadStatus::kWouldWait;
      task = std::make_shared<Task>(target_, index, schema_);
      KeptTask{task}.put_in(sample[0]);
      queue_->add(task);
    }
    if (!context.may_wait() && !queue_->is_finished(*task)) return ReadStatus::kWouldWait;
    sample[0] = Value();
    queue_->collect(*task, sample, context);
    return ReadStatus::kDone;
  }

 private:
  AnySource local_;
  std::shared_ptr<const Schema> schema_;
  Target target_;
  SharedQueue queue_;
};

class WorkerMap final : public SampleOp {
 public:
  WorkerMap(AnyOp local, Target target, SharedQueue queue)
      : local_(std::move(local)), target_(std::move(target)), queue_(std::move(queue)) {}

  std::string describe() const override { return local_->describe() + " in worker processes"; }

  Schema output_schema(const Schema& input, Sample* example) const override {
    return dynamic_cast<const SampleOp&>(*local_).output_schema(input, example);
  }
  int partners() const override { return dynamic_cast<const SampleOp&>(*local_).partners(); }

  void apply(Sample& input, Sample& output, Rng& rng) const override {
    const auto task =
        std::make_shared<Task>(target_, rng.bits(), std::make_shared<Schema>(output.schema()));
    task->input_schema = input.schema();
    Sample& moved = task->input.emplace(task->input_schema);
    std::swap_ranges(input.begin(), input.end(), moved.begin());
    queue_->add(task);
    queue_->collect(*task, output, detail::ContextScope::current());
  }

 private:
  AnyOp local_;
  Target target_;
  SharedQueue queue_;
};

/// What Python holds, since nanobind must own it.
struct PyQueue {
  SharedQueue queue;
};
struct PyRun {
  Run tasks;
};

/// For each task, the target's number, and then a source's index or the arguments of Map._apply.
nb::list calls_of(const PyRun& run) {
  nb::list calls;
  for (const std::shared_ptr<Task>& task : run.tasks) {
    if (std::optional<Sample>& input = task->input) {
      calls.append(nb::make_tuple(task->target.number, task->argument, to_python(input->schema()),
                                  to_python(*task->output_schema), to_python(*input)));
    } else {
      calls.append(nb::make_tuple(task->target.number, task->argument));
    }
  }
  return calls;
}

/// Each result is a sample's items, or an exception.
void finish_run(const PyQueue& self, const PyRun& run, const nb::list& results) {
  for (std::size_t at = 0; at < run.tasks.size(); ++at) {
    Task& task = *run.tasks[at];
    const nb::object result = results[at];
    try {
      if (PyExceptionInstance_Check(result.ptr()) != 0) task.target.raise(result);
      fill_sample(result, task.output);
    } catch (const std::exception&) {
      task.error = std::current_exception();
    }
  }
  self.queue->finish(run.tasks);
}

PyQueue make_queue(int workers, std::size_t targets) {
  // In a forked child, destroying it would wait for threads that are not there.
  const auto destroy = [maker = getpid()](TaskQueue* queue) {
    if (getpid() == maker) delete queue;
  };
  return {SharedQueue(new TaskQueue(workers, targets), destroy)};
}

/// On a thread that needs no GIL, so that no call of the user's can hold it up.
void exit_when_readable(int file) {
  std::thread([file] {
    pollfd watched = {.fd = file, .events = POLLIN, .revents = 0};
    while (poll(&watched, 1, -1) < 1) continue;
    _exit(1);
  }).detach();
}

}  // namespace

void bind_worker_tasks(nb::module_& module) {
  nb::class_<PyRun>(module, "Run").def("calls", calls_of);
  nb::class_<PyQueue>(module, "TaskQueue")
      .def("source",
           [](const PyQueue& self, const AnySource& local, std::size_t number,
              nb::object raise) -> AnySource {
             return WorkerSource(local, {number, Callback(std::move(raise))}, self.queue);
           })
      .def("map",
           [](const PyQueue& self, const AnyOp& local, std::size_t number,
              nb::object raise) -> AnyOp {
             return WorkerMap(local, {number, Callback(std::move(raise))}, self.queue);
           })
      .def("take",
           [](const PyQueue& self) -> std::optional<PyRun> {
             Run run = without_gil([&] { return self.queue->take(); });
             if (run.empty()) return std::nullopt;
             return PyRun{std::move(run)};
           })
      .def("note_cost", [](const PyQueue& self, std::size_t target,
                           double seconds) { self.queue->note_cost(target, seconds); })
      .def("finish", finish_run)
      .def("end", [](const PyQueue& self, const std::string& reason) { self.queue->end(reason); });
  module.def("task_queue", make_queue);
  module.def("exit_when_readable", exit_when_readable);
}

}  // namespace feedline::python
