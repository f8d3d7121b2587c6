#include "cudapack/exec/executor.hpp"

#include <barrier>
#include <future>

#include "cudapack/base/path.hpp"
#include "cudapack/exec/depfile.hpp"
#include "unit/catch.hpp"

namespace cudapack {
namespace {

class Silent : public Observer {
  public:
    void planned(const Actions& /*actions*/) override {}
    void started(const Action& /*action*/, const Strings& /*argv*/) override {}
    void ended(const Action& /*action*/, Clock::time_point /*start*/, unsigned /*lane*/) override {}
    void finished(const Event& /*event*/) override {}
    void warn(const std::string& /*message*/) override {}
    void note(const std::string& /*message*/) override {}
};

/// Builds with a compiler that copies `source`, followed by `header`, to its output. An editor can act around each run.
class FakeBuild {
  public:
    [[nodiscard]] std::string at(const std::string& name) const { return path_join(folder_.path(), name); }

    /// Each build has a work folder of its own, and they share the cache. Returns what the outputs hold.
    Strings run(const Strings& names, Digest recipe = {}) {
        const std::string work = at("work" + std::to_string(builds_++));
        Actions actions;
        for (const auto& name : names) {
            const std::string output = path_join(work, name);
            actions.push_back({.id = name,
                               .argv = {"cc", output},
                               .inputs = {at("source")},
                               .outputs = {output},
                               .recipe = recipe,
                               .discovery = {output + ".d"},
                               .sharing = Sharing::everybody});
        }
        FileTable files;
        Store store({at("cache")}, [](const std::string&) {});
        Silent observer;
        // With one job there are two threads, so one action has taken its key and waits while another runs.
        RunnerOptions options{.jobs = 1,
                              .run = [&](const Command& command) { return compile(command.argv.at(1), files); }};
        REQUIRE_FALSE(Executor(work, files, store, options, observer, {}).run(actions).failed);
        Strings outputs;
        for (const auto& action : actions) outputs.push_back(read_file(action.outputs[0]));
        return outputs;
    }

    std::function<void(int run, FileTable& files)> before_reading = [](int, FileTable&) {};
    std::function<void(int run, FileTable& files)> after_reading = [](int, FileTable&) {};
    std::string header = "header";
    int runs = 0;

  private:
    ProcessResult compile(const std::string& output, FileTable& files) {
        before_reading(++runs, files);
        write_file(output, read_file(at("source")) + read_file(at(header)));
        write_file(output + ".d", format_depfile({at("source"), at(header)}));
        after_reading(runs, files);
        return {};
    }

    TemporaryFolder folder_;
    int builds_ = 0;
};

/// Runs actions whose tools write their own names. A tool named "fails" says "bad".
class FakeGraph {
  public:
    Action& add(const std::string& name, const Strings& needs, double cost = 1) {
        Action action{.id = name, .argv = {name, at(name)}, .outputs = {at(name)}, .cost = cost};
        for (const auto& need : needs) action.inputs.push_back(at(need));
        return actions_.emplace_back(std::move(action));
    }

    Executor::Result run(unsigned jobs = 1, uint64_t memory = 1000) {
        ran.clear();
        FileTable files;
        Store store({}, [](const std::string&) {});
        Silent observer;
        Executor executor(
            at("work"), files, store,
            {.jobs = jobs, .memory = memory, .run = [&](const Command& command) { return run_tool(command.argv); }},
            observer, {});
        Executor::Result result = executor.run(actions_);
        executor.save_journal(false);
        return result;
    }

    [[nodiscard]] std::string at(const std::string& name) const { return path_join(folder_.path(), "work/" + name); }

    Strings ran;
    std::function<void()> during_run = [] {};

  private:
    ProcessResult run_tool(const Strings& argv) {
        {
            const std::lock_guard lock(mutex_);
            ran.push_back(argv[0]);
        }
        during_run();
        if (argv[0] == "fails") return {.status = 1, .output = "bad"};
        write_file(argv[1], argv[0]);
        return {};
    }

    TemporaryFolder folder_;
    Actions actions_;
    std::mutex mutex_;
};

}  // namespace

TEST_CASE("an action runs after what it needs, and again only if that has changed") {
    FakeGraph graph;
    graph.add("object", {});
    graph.add("merged", {"object"});
    graph.add("library", {"merged", "object"});
    graph.run(4);
    CHECK(graph.ran == Strings{"object", "merged", "library"});
    graph.run();
    CHECK(graph.ran.empty());
    remove_file(graph.at("object"));
    graph.run();
    CHECK(graph.ran == Strings{"object"});  // it came out the same
}

TEST_CASE("a failure stops what needs it, and one that answers a question is remembered") {
    const bool is_question = GENERATE(true, false);
    FakeGraph graph;
    graph.add("fails", {}).verdicts = is_question ? Strings{"bad"} : Strings();
    graph.add("library", {"fails"});
    for (const bool is_first : {true, false}) {
        const Executor::Result result = graph.run();
        CHECK(result.failed == !is_question);
        CHECK(result.verdicts.size() == (is_question ? 1 : 0));
        CHECK(graph.ran == (is_first || !is_question ? Strings{"fails"} : Strings()));
    }
}

TEST_CASE("tools run together only as far as the jobs and the memory go") {
    const auto limits = GENERATE(std::pair<unsigned, uint64_t>{2, 1000}, std::pair<unsigned, uint64_t>{8, 250});
    FakeGraph graph;
    for (int i = 0; i < 8; ++i) graph.add(std::to_string(i), {}).memory = 100;
    std::atomic<int> running = 0;
    std::atomic<bool> too_many = false;
    std::barrier pair(2);  // which also shows that two do run together
    graph.during_run = [&] {
        if (++running > 2) too_many = true;
        pair.arrive_and_wait();
        --running;
    };
    graph.run(limits.first, limits.second);
    CHECK(graph.ran.size() == 8);
    CHECK_FALSE(too_many);
}

TEST_CASE("what a C++ source needed beyond its guess does not hold back host passes") {
    std::atomic<int> runs = 0;
    std::barrier pair(2);
    const auto run = [&](const Command& /*command*/) {
        if (++runs > 1) pair.arrive_and_wait();
        return ProcessResult{.peak_memory = 100};
    };
    Silent observer;
    Runner runner({.jobs = 2, .memory = 250, .run = run}, observer);
    runner.run({.argv = {"cc"}, .memory = 10}, 0);
    const Action host_pass{.origin = {.is_host_pass = true}, .argv = {"cc"}, .memory = 100};
    auto other = std::async(std::launch::async, [&] { return runner.run(host_pass, 0); });
    CHECK(runner.run(host_pass, 0).ok());
    CHECK(other.get().ok());
}

TEST_CASE("whenever a shared file is saved, no result is kept under another text's key") {
    const std::string file = GENERATE("source", "header");
    const int moment = GENERATE(1, 2, 3);
    const bool is_before = GENERATE(true, false);
    // As another action does that has read the file, and ends first.
    const bool is_noticed = GENERATE(true, false);
    CAPTURE(file, moment, is_before, is_noticed);
    FakeBuild build;
    for (const char* name : {"source", "header"}) write_file(build.at(name), "old");
    (is_before ? build.before_reading : build.after_reading) = [&](int run, FileTable& files) {
        if (run != moment) return;
        write_file(build.at(file), "new");
        if (is_noticed) files.changed_since(build.at(file), Aspect::content, files.now());
    };
    build.run({"a", "b", "c"});

    CHECK(build.run({"a", "b", "c"}) == Strings(3, file == "source" ? "newold" : "oldnew"));
    write_file(build.at(file), "old");
    CHECK(build.run({"a", "b", "c"}) == Strings(3, "oldold"));
}

TEST_CASE("a file that is changed and changed back during a compile is noticed") {
    FakeBuild build;
    for (const char* name : {"source", "header"}) write_file(build.at(name), "old");
    build.before_reading = [&](int run, FileTable&) {
        if (run == 1) write_file(build.at("source"), "new");
    };
    build.after_reading = [&](int run, FileTable&) {
        if (run == 1) write_file(build.at("source"), "old");
    };
    CHECK(build.run({"a"}) == Strings{"oldold"});
}

TEST_CASE("a link that is pointed elsewhere during a compile is noticed") {
    FakeBuild build;
    write_file(build.at("source"), "");
    for (const char* name : {"old", "new"}) write_file(build.at(std::string(name) + "/header"), name);
    make_symlink("old", build.at("current"));
    build.header = "current/header";
    FileTable().observe(build.at("new/header"));  // waits until the clock has moved on
    build.after_reading = [&](int run, FileTable&) {
        if (run == 1) make_symlink("new", build.at("current"));
    };
    CHECK(build.run({"a"}) == Strings{"new"});
}

TEST_CASE("a file that never rests is not kept, and neither is another cudapack's result used") {
    FakeBuild build;
    for (const char* name : {"source", "header"}) write_file(build.at(name), "0");
    build.after_reading = [&](int run, FileTable&) { write_file(build.at("source"), std::to_string(run)); };
    build.run({"a"});
    build.after_reading = [](int, FileTable&) {};
    CHECK(build.run({"a"}) == Strings{"30"});
    const int runs = build.runs;
    build.run({"a"});
    CHECK(build.runs == runs);
    build.run({"a"}, hash_bytes("another"));
    CHECK(build.runs == runs + 1);
}

}  // namespace cudapack
