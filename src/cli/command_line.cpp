#include "cudapack/cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cudapack/base/version.hpp"
#include "cudapack/cache/store.hpp"
#include "cudapack/cli/building_commands.hpp"
#include "cudapack/cli/help.hpp"
#include "cudapack/cli/reference.hpp"
#include "cudapack/cli/reporter.hpp"
#include "cudapack/commands/cmake.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/release/release.hpp"
#include "cudapack/steps/output_folder.hpp"
#include "cudapack/toolchain/install.hpp"

namespace cudapack {
namespace {

class CommandLine {
  public:
    explicit CommandLine(std::string_view first_word) {
        app_.set_help_flag("-h,--help", "Show this help");
        app_.set_version_flag("--version", "cudapack " + std::string(version()), "Show the version");
        build_.request.fetching.offline = has(Strings{"1", "true"}, env("CUDAPACK_OFFLINE"));
        build_.request.fetching.say = [this](const std::string& message) {
            if (!report_.quiet) print_message(message + "\n");
        };
        app_.require_subcommand(0, 1);
        app_.formatter(std::make_shared<HelpFormatter>());
        app_.add_option("--manifest", build_.manifest, "Use this manifest, not the one in or above this folder")
            ->type_name("FILE");
        add_commands(first_word);
        add_color(app_);
        add_examples(app_);
    }

    int run(int argc, char** argv) {
        const Strings words = package_.arguments = Strings(argv + 1, argv + argc);
        const auto dashes = std::ranges::find(words, "--");
        if (dashes != words.end() &&
            std::any_of(words.begin(), dashes, [](const auto& word) { return word == "run" || word == "test"; })) {
            test_.arguments.assign(dashes + 1, words.end());
            argc = static_cast<int>(dashes - words.begin()) + 1;
        }
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            throw mistake_in_command_line(app_, error);
        }
        if (app_.get_subcommands().empty()) {
            fmt::print(stderr, "{}", app_.help());
            return 2;
        }
        return passed_ ? 0 : 1;
    }

  private:
    /// Declaring every option takes as long as the rest of a build with nothing to do. So a command that is named
    /// first is declared alone, unless it describes the others.
    void add_commands(std::string_view first_word) {
        const std::vector<std::pair<std::string_view, void (CommandLine::*)()>> commands = {
            {"build", &CommandLine::add_build},     {"run", &CommandLine::add_run},
            {"test", &CommandLine::add_test},       {"emit", &CommandLine::add_emit},
            {"package", &CommandLine::add_package}, {"release", &CommandLine::add_release},
            {"init", &CommandLine::add_init},       {"fetch", &CommandLine::add_fetch},
            {"inspect", &CommandLine::add_inspect}, {"doctor", &CommandLine::add_doctor},
            {"toolkit", &CommandLine::add_toolkit}, {"cache", &CommandLine::add_cache},
            {"clean", &CommandLine::add_clean}};
        for (const auto& [name, add] : commands) {
            if (name == first_word) return (this->*add)();
        }
        for (const auto& [name, add] : commands) (this->*add)();
        add_reference();
        add_help();
    }

    static void add_color(CLI::App& command) {
        const auto choose = [](const std::string& when) {
            choose_color(ColorChoice::automatic);
            if (when == "always") choose_color(ColorChoice::always);
            if (when == "never") choose_color(ColorChoice::never);
        };
        // It takes effect at once, so that it also holds for help, and for an error in a later word.
        command.add_option_function<std::string>("--color", choose, "When to use colour")
            ->type_name("WHEN")
            ->check(CLI::IsMember({"auto", "always", "never"}))
            ->trigger_on_parse()
            ->group(command.get_option_no_throw("--quiet") == nullptr ? "Options" : "Output");
        for (CLI::App* inner : command.get_subcommands({})) add_color(*inner);
    }

    void add_help() {
        CLI::App* help = app_.add_subcommand("help", "Show a command's options and examples");
        help->add_option("command", topic_, "Without one, the list of commands is shown");
        help->callback([this] { fmt::print("{}", help_about(app_, topic_)); });
    }

    void add_places(CLI::App& command) {
        command.add_option("--manifest", build_.manifest, "Use this manifest, not the one in or above this folder")
            ->type_name("FILE");
        command.add_option("--out-dir", build_.out_dir, "Write the artifacts here, not in cudapack-out")
            ->type_name("DIR");
    }

    void add_format(CLI::App& command, const std::string& group = "Output") {
        command.add_option("--message-format", format_, "Report for people, or as JSON")
            ->type_name("FORMAT")
            ->group(group)
            ->check(CLI::IsMember({"human", "json"}));
    }

    void add_settings(CLI::App& command) {
        command.add_option("--set", build_.request.settings.assignments, "Set one of the manifest's options")
            ->type_name("NAME=VALUE")
            ->allow_extra_args(false);
        command
            .add_option("--arch", build_.request.archs,
                        "Build for these GPU architectures, such as 80,90, in place of the manifest's `archs`")
            ->type_name("ARCH")
            ->allow_extra_args(false);
    }

    void add_target(CLI::App& command) {
        command
            .add_option_function<std::string>(
                "--target",
                [this](const std::string& triple) { build_.request.platform = platform_named(triple, "--target"); },
                "Work for another kind of machine, such as aarch64-linux-gnu")
            ->type_name("TRIPLE");
    }

    void add_build_options(CLI::App& command, const std::string& targets = "targets",
                           const std::string& meaning = "The targets to build. Without any, all are built") {
        command.add_option(targets, build_.request.targets, meaning)->type_name("");
        add_places(command);
        command
            .add_option_function<std::string>(
                "--profile",
                [this](const std::string& profile) {
                    build_.profile = profile;
                    build_.request.is_hurried = profile == "dev";
                },
                "`release` optimises and is the default, `dev` compiles sooner, and `debug` is for a debugger")
            ->type_name("PROFILE")
            ->check(CLI::IsMember({"release", "dev", "debug"}));
        add_settings(command);
        add_target(command);
        add_format(command);
        command.add_flag("--explain", report_.explain, "Say why each step runs")->group("Output");
        command.add_flag("--timings", report_.timings, "Show the slowest files, and write a trace")->group("Output");
        command
            .add_flag("--plain-nvcc", build_.plain_nvcc,
                      "Call nvcc once for each file, and do not run its stages separately")
            ->group("Speed and caching");
        add_running_options(command);
    }

    /// They change how a build runs, and never what it makes.
    void add_running_options(CLI::App& command) {
        command
            .add_option("-j,--jobs", build_.jobs,
                        "Run at most N processes at once. The default is the number of processors")
            ->type_name("N")
            ->check(CLI::Range(1, 4096).description(""));
        command.add_flag("-v,--verbose", report_.verbose, "Show each command, and all that the tools print")
            ->group("Output");
        command
            .add_flag_callback(
                "-q,--quiet",
                [this] {
                    report_.quiet = true;
                    build_.request.fetching.shows_progress = false;
                },
                "Show only warnings and errors")
            ->group("Output");
        command.add_flag("--offline", build_.request.fetching.offline, "Fetch no dependency, and ask no remote cache");
        command.add_flag("--no-cache", build_.no_cache, "Neither read nor write the cache");
        command.add_option("--remote-cache", build_.remote_cache, "Also look for results in this HTTP cache")
            ->type_name("URL");
        command.add_flag("--remote-write", build_.remote_write, "Upload new results to the remote cache");
        command.add_option("--launcher", build_.launcher, "Run cicc and ptxas through this command")
            ->type_name("COMMAND");
        command
            .add_option("--launcher-jobs", build_.launcher_jobs,
                        "Run at most N stages at once through the launcher. The default is 16")
            ->type_name("N")
            ->check(CLI::Range(1, 4096).description(""));
        for (const char* name :
             {"--jobs", "--offline", "--no-cache", "--remote-cache", "--remote-write", "--launcher", "--launcher-jobs"})
            command.get_option(name)->group("Speed and caching");
    }

    BuildingCommands building() { return {build_, report_, format_ == "json"}; }

    void add_build() {
        CLI::App* command = app_.add_subcommand("build", "Build the targets");
        add_build_options(*command);
        CLI::Option* dry = command->add_flag("--dry-run", dry_run_, "Print the commands as shell, and write nothing");
        command->add_flag("--stages", stages_, "With --dry-run, show the stages of each nvcc call")->needs(dry);
        command->callback([this] {
            if (dry_run_) return building().print_commands(stages_);
            building().build_targets();
        });
    }

    void add_run() {
        CLI::App* command = app_.add_subcommand("run", "Build a program, then run it with the arguments after --");
        add_build_options(*command, "program", "The program to run, if the manifest has several");
        command->callback([this] { building().run_program(test_.arguments); });
    }

    void add_test() {
        CLI::App* command = app_.add_subcommand("test", "Build the tests, then run each with the arguments after --");
        add_build_options(*command, "tests", "The tests to run. Without any, all are run");
        command->add_flag("--sanitize", test_.sanitize, "Run the tests under compute-sanitizer");
        command->callback([this] { passed_ = building().test(test_); });
    }

    void add_fetch() {
        CLI::App* command =
            app_.add_subcommand("fetch", "Download the manifest's dependencies, and print their folders");
        add_places(*command);
        add_settings(*command);
        command->callback([this] { fetch_dependencies(build_); });
    }

    void add_emit() {
        CLI::App* command = app_.add_subcommand("emit", "Build, then print the lines that another build needs");
        command->add_option("format", emit_.format, "The build that the lines are for")
            ->type_name("")
            ->required()
            ->check(CLI::IsMember({"cargo", "setuptools", "python", "julia", "flags", "cmake"}));
        command->add_flag("--list", emit_.lists_targets)->group("");
        command->add_flag("--optional", emit_.is_optional,
                          "With `cargo`: if there is no CUDA toolkit, warn and build nothing");
        add_build_options(*command);
        command->callback([this] { building().emit(emit_); });
    }

    void add_package() {
        CLI::App* command = app_.add_subcommand("package", "Build, then write a wheel, a crate or another package");
        command->add_option("kind", package_.kind, "The package to write")
            ->type_name("")
            ->required()
            ->check(CLI::IsMember({"wheel", "sdist", "crate", "julia", "tar"}));
        add_build_options(*command);
        command->add_flag("--editable", package_.editable,
                          "Write a wheel that loads the artifacts from the output folder");
        command->add_flag("--requirements", package_.lists_requirements)->group("");
        command->add_option("--parts", package_.parts_folder)->group("");
        command->add_flag("--metadata", package_.is_metadata_alone)->group("")->needs("--parts");
        command->add_flag("--as-promised", package_.keeps_promise)->group("");
        command->add_flag("--for-release", package_.is_for_release)->group("");
        command->add_option("--label", package_.label)->group("");
        command->add_option("--memory-shares", build_.memory_shares)->group("")->check(CLI::PositiveNumber);
        command->callback([this] { building().package(package_); });
    }

    /// As they were given, for a command that runs builds of its own.
    static Strings running_arguments(const CLI::App& command) {
        Strings arguments;
        for (const std::string name : {"--jobs", "--remote-cache", "--launcher", "--launcher-jobs"}) {
            for (const auto& value : command.get_option(name)->results())
                arguments.push_back(fmt::format("{}={}", name, value));
        }
        for (const std::string name : {"--verbose", "--quiet", "--offline", "--no-cache", "--remote-write"}) {
            if (command.count(name) > 0) arguments.push_back(name);
        }
        return arguments;
    }

    void add_release() {
        CLI::App* command = app_.add_subcommand("release", "Build and check every package of the manifest's [release]");
        add_places(*command);
        command->add_option("--only", release_.only, "Build only this variant")->type_name("VARIANT");
        command
            ->add_option_function<std::string>(
                "--target",
                [this](const std::string& triple) { release_.platform = platform_named(triple, "--target"); },
                "Build only for this platform of the `targets` in [release]")
            ->type_name("TRIPLE");
        CLI::Option* list = command->add_flag("--list", release_.lists, "Print the builds, and make none");
        command->add_flag("--assemble", release_.assembles_alone, "Finish a release whose builds were made elsewhere")
            ->excludes(list);
        add_format(*command);
        add_running_options(*command);
        command->callback([this, command] {
            release_.json = format_ == "json";
            if (release_.json && !release_.lists) throw usage_error({}, "only `release --list` can answer in JSON");
            release_.common_arguments = running_arguments(*command);
            release_.say = build_.request.fetching.say;
            release_.report = print_error;
            release(build_, release_);
        });
    }

    void add_init() {
        CLI::App* command = app_.add_subcommand("init", "Write a manifest for the sources in this folder");
        command->add_option("--for", choice_, "Also write the files that Cargo, pip or Julia's Pkg needs")
            ->type_name("TOOL")
            ->check(CLI::IsMember({"cargo", "python", "julia"}));
        command->add_option("--from", database_, "Take the sources and flags from this compile_commands.json")
            ->type_name("FILE");
        command->add_option("--ci", ci_service_, "Write only a workflow that runs `cudapack release`")
            ->type_name("SERVICE")
            ->check(CLI::IsMember({"github"}))
            ->excludes("--for", "--from");
        command->callback([this] {
            if (!ci_service_.empty()) return init_workflow();
            init_project(choice_, database_);
            build_.request.fetching.offline = true;
            Reporter reporter({.quiet = true});
            try {
                prepare_for_editors(enter_workspace({}), build_, reporter);
            } catch (const Error& error) {
                fmt::print("clangd will work after the first build; for now, {}\n", error.what());
            }
        });
    }

    void add_inspect() {
        CLI::App* command = app_.add_subcommand("inspect", "Say what is in a file, and what is wrong with it");
        command->add_option("file", inspect_.file, "An archive, object, shared object, cubin, PTX or fatbin")
            ->type_name("")
            ->required();
        command->add_option("--require", inspect_.required, "Fail unless it has code for this architecture")
            ->type_name("ARCH")
            ->allow_extra_args(false);
        command->add_flag("--kernels", inspect_.kernels,
                          "Show each kernel's registers, spills, stack and shared memory");
        command->add_flag("--all", inspect_.all_names, "List every export and kernel");
        add_format(*command, "Options");
        command->callback([this] {
            inspect_.json = format_ == "json";
            passed_ = inspect(inspect_);
        });
    }

    void add_doctor() {
        CLI::App* command = app_.add_subcommand("doctor", "Check the toolchain, the driver and the GPUs");
        add_places(*command);
        add_settings(*command);
        command->callback([this] { passed_ = doctor(build_); });
    }

    void add_toolkit() {
        CLI::App* command = app_.add_subcommand("toolkit", "List or install CUDA toolkits")->require_subcommand(1);
        command->add_subcommand("list", "List this machine's toolkits, with the preferred one first")
            ->callback(list_toolkits);
        CLI::App* install = command->add_subcommand("install", "Install NVIDIA's compiler for this user");
        install
            ->add_option("version", install_.version,
                         "A CUDA version, such as 13.0. The default is that of the toolkit in use")
            ->type_name("");
        add_target(*install);
        install
            ->add_option("--glibc", install_.glibc,
                         "Also install the files needed to build for this glibc. The default is the manifest's `glibc`")
            ->type_name("VERSION");
        install->add_option("--with", install_.libraries, "Also install these of NVIDIA's libraries")
            ->type_name("LIBRARIES")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->check(CLI::IsMember(installable_libraries()));
        install->callback([this] { install_toolkit(install_, build_); });
    }

    void add_cache() {
        const auto open = [] {
            return Store({CacheOptions::from_environment().folder, CacheOptions::from_environment().size_limit}, {});
        };
        CLI::App* command = app_.add_subcommand("cache", "Show or empty the cache")->require_subcommand(1);
        command->add_subcommand("stats", "Show the cache's folder, size and limit")->callback([open] {
            const Store store = open();
            const CacheStats stats = store.stats();
            fmt::print("folder   {}\nentries  {}\nsize     {}\nlimit    {}\n", store.options().folder, stats.entries,
                       format_size(stats.bytes), format_size(store.options().size_limit));
        });
        command->add_subcommand("clean", "Remove all entries from the cache")->callback([open] {
            const CacheStats removed = open().clean();
            fmt::print("removed {} entries, {}\n", removed.entries, format_size(removed.bytes));
        });
    }

    void add_clean() {
        CLI::App* command = app_.add_subcommand("clean", "Remove what cudapack wrote in the output folder");
        add_places(*command);
        command->callback([this] { fmt::print("removed {} files\n", clean_output(enter_workspace(build_).out_dir)); });
    }

    void add_reference() {
        CLI::App* command = app_.add_subcommand("completions", "Print a shell's completion script");
        command->add_option("shell", choice_, "The shell that the script is for")
            ->type_name("")
            ->required()
            ->check(CLI::IsMember({"bash", "zsh", "fish"}));
        command->callback([this] { fmt::print("{}", completion_script(app_, choice_)); });
        app_.add_subcommand("python-path", "Print a folder from which Python can import cudapack")->callback([] {
            fmt::print("{}\n", python_path());
        });
        app_.add_subcommand("cmake-path", "Print the folder in which CMake finds cudapack's package")->callback([] {
            fmt::print("{}\n", cmake_path());
        });
        app_.add_subcommand("man", "Print the manual page")->callback([this] { fmt::print("{}", manual_page(app_)); });
    }

    CLI::App app_{"Builds CUDA code into libraries that any language links.", "cudapack"};
    BuildOptions build_;
    ReportOptions report_;
    InspectOptions inspect_;
    std::string choice_;  // the one word that a command takes
    Strings topic_;
    std::string format_;
    std::string database_;
    std::string ci_service_;
    ReleaseOptions release_;
    InstallOptions install_;
    PackageOptions package_;
    TestOptions test_;
    EmitOptions emit_;
    bool dry_run_ = false;
    bool stages_ = false;
    bool passed_ = true;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine(argc > 1 ? argv[1] : "").run(argc, argv); }

}  // namespace cudapack
