#include "cudapack/driver/option_table.hpp"

#include <array>

namespace cudapack {
namespace {

using enum ValueForm;

constexpr Trait list_of_paths = Trait::comma_list | Trait::names_path;

constexpr auto nvcc_rows = std::to_array<OptionRow>({
    {"-D --define-macro", attached, Role::define, Trait::comma_list | Trait::for_editors},
    {"-U --undefine-macro", attached, Role::undefine, Trait::comma_list | Trait::for_editors},
    {"-I --include-path", attached, Role::include_dir, list_of_paths},
    {"-isystem --system-include", attached, Role::other_include_dir, list_of_paths},
    {"-include --pre-include", separate, Role::first_header, list_of_paths | Trait::for_editors},
    {"-l --library", attached, Role::library, Trait::comma_list},
    {"-L --library-path", attached, Role::library_dir, list_of_paths},
    {"-optf --options-file", separate, Role::options_file, list_of_paths},

    {"-Xcompiler --compiler-options", separate, Role::for_compiler, Trait::comma_list},
    {"-Xlinker --linker-options", separate, Role::for_linker, Trait::comma_list},
    {"-Xptxas --ptxas-options", separate, Role::for_device_tool, Trait::comma_list | Trait::tunes_device},
    {"-Xnvlink --nvlink-options", separate, Role::for_device_tool, Trait::comma_list},
    {"-Xarchive --archive-options", separate, Role::for_device_tool, Trait::comma_list},
    {"-Xcudafe --cudafe-options", separate, Role::for_device_tool, Trait::comma_list},
    {"-Xcicc --cicc-options", separate, Role::for_device_tool, Trait::comma_list},
    {"-Xfatbin --fatbin-options", separate, Role::for_device_tool, Trait::comma_list},

    {"-std --std", separate, Role::standard},
    {"-x --x", separate, Role::language},
    {"-arch --gpu-architecture", separate, Role::archs},
    {"-code --gpu-code", separate, Role::archs},
    {"-gencode --generate-code", separate, Role::archs},
    {"-rdc --relocatable-device-code", separate, Role::rdc},
    {"-dc --device-c", no_value, Role::rdc},
    {"-dlto --dlink-time-opt", no_value, Role::lto},
    {"-ccbin --compiler-bindir", separate, Role::host_compiler},
    {"-cudart --cudart", separate, Role::cudart},
    {"-c --compile", no_value, Role::compile_only},
    {"-shared --shared -lib --lib -dlink --device-link -link --link", no_value, Role::linked_product},
    {"-ptx --ptx -cubin --cubin -fatbin --fatbin", no_value, Role::module_format},
    {"-o --output-file", separate, Role::output},
    {"-MF --dependency-output -MT --dependency-target-name", separate, Role::depfile},
    {"-MD --generate-dependencies-with-compile -MMD --generate-nonsystem-dependencies-with-compile -MP", no_value,
     Role::depfile},
    {"-O --optimize", attached, Role::optimization, Trait::sets_effort},
    {"-O0 -O1 -O2 -O3", no_value, Role::optimization, Trait::sets_effort},
    {"-t --threads", attached, Role::housekeeping},
    {"-m --machine", separate, Role::housekeeping},
    {"-m64 --m64 -forward-unknown-* --forward-unknown-* -Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets",
     no_value, Role::housekeeping},

    {"-g --debug", no_value, Role::housekeeping, Trait::debug_info},
    {"-G --device-debug", no_value, Role::other, Trait::debug_info | Trait::rules_out_lto},
    {"-lineinfo --generate-line-info", no_value, Role::other, Trait::debug_info},
    {"-dopt --dopt", separate, Role::other, Trait::tunes_device},
    {"-Ofc --Ofast-compile", separate, Role::other, Trait::rules_out_lto | Trait::sets_effort},
    {"-compress-mode --compress-mode", separate, Role::other, Trait::sets_effort},
    {"-ewp --extensible-whole-program", no_value, Role::other, Trait::rules_out_lto},
    {"-allow-unsupported-compiler --allow-unsupported-compiler", no_value},
    {"-default-stream --default-stream", separate, Role::default_stream, Trait::sets_meaning},
    {"-use_fast_math --use_fast_math -extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda "
     "-expt-relaxed-constexpr --expt-relaxed-constexpr",
     no_value, Role::other, Trait::sets_meaning},
    {"-ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad", separate, Role::other, Trait::sets_meaning},

    {"-w --disable-warnings", no_value, Role::no_warnings},
    {"-diag-suppress --diag-suppress", separate, Role::suppressed_warnings, Trait::comma_list},
    {"-diag-error --diag-error", separate, Role::warning, Trait::comma_list},
    {"-diag-warn --diag-warn", separate, Role::warning, Trait::comma_list},
    {"-Werror --Werror", separate, Role::warning, Trait::comma_list},
    {"-Wreorder -Wdefault-stream-launch -Wmissing-launch-bounds -Wext-lambda-captures-this "
     "-Wno-deprecated-declarations",
     no_value, Role::warning},

    {"-time --time -fdevice-time-trace --fdevice-time-trace", separate, Role::other, Trait::writes_report},

    // The rest are here because they take a value, or because they look like one of the options above or the host's.
    {"-maxrregcount --maxrregcount -ftemplate-depth --ftemplate-depth -ftemplate-backtrace-limit "
     "--ftemplate-backtrace-limit -frandom-seed "
     "--frandom-seed -fdevice-sanitize --fdevice-sanitize -e --entries "
     "-split-compile --split-compile -split-compile-extended --split-compile-extended -cudadevrt --cudadevrt -ldir "
     "--libdevice-directory -target-dir --target-directory -odir --output-directory -keep-dir --keep-dir "
     "-opt-info --optimization-info -jtd --jump-table-density -static-global-template-stub "
     "--static-global-template-stub -device-entity-has-hidden-visibility --device-entity-has-hidden-visibility",
     separate},
    {"-dw --device-w -lto -ltoir -list-* -pg -fdevice-* -force-cl-env-setup", no_value},
});

constexpr Trait chooses_by_path = Trait::chooses_tools | Trait::names_path;

constexpr auto compiler_rows = std::to_array<OptionRow>({
    {"-D", attached, Role::define, Trait::for_editors},
    {"-U", attached, Role::undefine, Trait::for_editors},
    {"-I --include-directory", attached, Role::include_dir, Trait::names_path},
    {"-isystem", attached, Role::other_include_dir, Trait::names_path},
    {"-iquote", attached, Role::other_include_dir, Trait::names_path},
    {"-idirafter --include-directory-after", attached, Role::other_include_dir, Trait::names_path},
    {"-include --include", attached, Role::first_header, Trait::names_path | Trait::for_editors},
    {"-imacros --imacros", attached, Role::first_header, Trait::names_path | Trait::for_editors},
    {"-l", attached, Role::library},
    {"-L", attached, Role::library_dir, Trait::names_path},
    {"@", joined, Role::options_file, Trait::names_path},

    {"-Wp,", joined, Role::for_preprocessor, Trait::comma_list},
    {"-Xpreprocessor", separate, Role::for_preprocessor},
    {"-Wa,", joined, Role::for_assembler, Trait::comma_list},
    {"-Xassembler", separate, Role::for_assembler},
    {"-Wl,", joined, Role::for_linker, Trait::comma_list},
    {"-Xlinker", separate, Role::for_linker},
    {"-z", separate, Role::for_linker},
    {"-u", separate, Role::for_linker},

    {"-std= --std=", joined, Role::standard},
    {"-x", attached, Role::language},
    {"-c", no_value, Role::compile_only},
    {"-shared", no_value, Role::linked_product},
    {"-o", separate, Role::output},
    {"-MF -MT -MQ", attached, Role::depfile},
    {"-M -MM -MD -MMD -MP --dependencies --user-dependencies --write-dependencies --write-user-dependencies", no_value,
     Role::depfile},
    {"-O -O0 -O1 -O2 -O3 -Os -Oz -Og -Ofast", no_value, Role::optimization},
    {"-fPIC -fpic -fPIE -fpie -pipe -g0 -Winvalid-pch -fdiagnostics-color* -fno-diagnostics-color -fcolor-diagnostics",
     no_value, Role::housekeeping},
    {"-m64", no_value, Role::housekeeping, Trait::changes_code},
    {"-g -g1 -g2 -g3 -ggdb* -gdwarf*", no_value, Role::housekeeping, Trait::debug_info},

    {"--sysroot", separate, Role::other, chooses_by_path | Trait::for_editors},
    {"-isysroot", attached, Role::other, chooses_by_path},
    {"-B", attached, Role::other, chooses_by_path},
    {"-specs=", joined, Role::other, chooses_by_path},
    {"-target --target", separate, Role::other, Trait::chooses_tools},
    {"-stdlib=", joined, Role::other, Trait::chooses_tools},
    {"-nostdinc -nostdinc++", no_value, Role::other, Trait::chooses_tools},
    {"--gcc-* -rtlib=* -unwindlib=*", no_value, Role::other, Trait::chooses_tools},

    {"-march=", joined, Role::processor, Trait::changes_code | Trait::for_editors},
    {"-mcpu=", joined, Role::processor, Trait::changes_code},
    {"-mtune=", joined, Role::other, Trait::changes_code},
    {"-tp", separate, Role::processor},
    {"-mavx* -msse* -mfma -mf16c -mbmi*", no_value, Role::other, Trait::changes_code | Trait::for_editors},
    {"-mllvm", separate},
    {"-m* -pthread -fsanitize* -fno-sanitize* -fcf-protection* -fstack-*", no_value, Role::other, Trait::changes_code},
    {"--coverage -fprofile-arcs -fprofile-generate* -fprofile-instr-generate*", no_value, Role::other,
     Trait::also_links | Trait::profile_files},
    {"-fprofile-use= -fauto-profile=", joined, Role::other, Trait::profile_files | Trait::names_path},
    {"-ftest-coverage -fprofile-* -fauto-profile", no_value, Role::other, Trait::profile_files},
    {"-pg", no_value, Role::other, Trait::also_links},
    {"-fuse-ld=* -static-lib* -shared-lib* -rdynamic -s -nostdlib++ -nodefaultlibs", no_value, Role::other,
     Trait::only_links},
    {"-fvisibility=", joined, Role::visibility},
    {"-fsigned-char -funsigned-char -fno-exceptions -fno-rtti", no_value, Role::other, Trait::for_editors},
    {"-fopenmp", no_value, Role::other, Trait::sets_meaning},
    {"-finput-charset=* -save-temps*", no_value, Role::other, Trait::rules_out_precompiling},
    {"-frecord-gcc-switches", no_value, Role::other, Trait::rules_out_precompiling | Trait::records_command},
    {"-fopt-info* -fdump-* -foptimization-record-file=* -ftime-trace=*", no_value, Role::other, Trait::writes_report},
    {"-w", no_value, Role::no_warnings},
    {"-W* -pedantic*", no_value, Role::warning},
    {"--param -Xclang -iprefix -iwithprefix -iwithprefixbefore -include-pch", separate},
    {"-f* -gz* -gsplit-dwarf -static -static-pie -ansi", no_value},
});

constexpr auto linker_rows = std::to_array<OptionRow>({
    {"-l --library", attached, Role::library},
    {"-L --library-path", attached, Role::library_dir},
    {"--whole-archive -whole-archive -Bstatic", no_value, Role::archive_mode},
    {"-T --script", attached, Role::symbol_script},
    {"--version-script -version-script --dynamic-list", separate, Role::symbol_script},
    {"-u --undefined -undefined", attached, Role::symbol_change},
    {"--wrap -wrap --defsym -defsym", separate, Role::symbol_change},
    {"--allow-multiple-definition", no_value, Role::symbol_change},
    {"--as-needed -as-needed --pop-state", no_value, Role::as_needed},
    {"--no-as-needed -no-as-needed", no_value, Role::no_as_needed},
    {"-Map --Map --dependency-file", separate, Role::output},
    {"-z", attached},
    {"-rpath --rpath -rpath-link --rpath-link -soname --soname -unresolved-symbols", separate},
});

}  // namespace

std::span<const OptionRow> option_table(Tool tool) {
    if (tool == Tool::nvcc) return nvcc_rows;
    if (tool == Tool::compiler) return compiler_rows;
    return linker_rows;
}

}  // namespace cudapack
