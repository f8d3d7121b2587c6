#include "cudapack/import/common_settings.hpp"

namespace cudapack {
namespace {

using Lists = std::vector<Strings*>;

bool all_have_one(const Lists& lists) {
    return !lists.empty() && std::ranges::none_of(lists, [](const Strings* list) { return list->empty(); });
}

/// A file's flags come after the target's, so only those with which every list starts can move there.
Strings take_common_start(const Lists& lists) {
    Strings shared;
    const auto starts_alike = [&](const Strings* list) { return list->front() == lists[0]->front(); };
    while (all_have_one(lists) && std::ranges::all_of(lists, starts_alike)) {
        shared.push_back(lists[0]->front());
        for (Strings* list : lists) list->erase(list->begin());
    }
    return shared;
}

/// A file's folders come before the target's.
Strings take_common_end(const Lists& lists) {
    for (Strings* list : lists) std::ranges::reverse(*list);
    Strings shared = take_common_start(lists);
    for (Strings* list : lists) std::ranges::reverse(*list);
    std::ranges::reverse(shared);
    return shared;
}

/// For the keys whose order does not matter.
Strings take_common_values(const std::string& key, const Lists& lists) {
    Strings shared;
    for (const Strings* list : lists) append_new(shared, *list);
    // A file that has none left goes by the level above, which a value here would replace.
    if (key == "archs" && all_have_one(lists)) {
        for (Strings* list : lists) {
            if (list->size() == shared.size()) list->clear();
        }
        return shared;
    }
    const auto users_of = [&](const std::string& value) {
        return static_cast<size_t>(
            std::ranges::count_if(lists, [&](const Strings* list) { return has(*list, value); }));
    };
    if (key == "std" && all_have_one(lists)) {
        shared = {std::ranges::max(shared, {}, users_of)};
    } else if (!has(Strings{"rdc", "lto", "cudart"}, key)) {
        std::erase_if(shared, [&](const auto& value) { return users_of(value) < lists.size(); });
    }
    for (Strings* list : lists) std::erase_if(*list, [&](const auto& value) { return has(shared, value); });
    return shared;
}

}  // namespace

bool applies(const std::string& key, const ImportedFile& file) {
    if (key == "std") return file.language != Language::c;
    return file.language == Language::cuda || has(Strings{"include-dirs", "defines", "host-flags"}, key);
}

KeyedValues take_common(const std::vector<ImportedFile*>& files, const Strings& keys) {
    KeyedValues common;
    for (const auto& key : keys) {
        Lists lists;
        for (ImportedFile* file : files) {
            if (applies(key, *file)) lists.push_back(&file->settings[key]);
        }
        if (key == "include-dirs") {
            common[key] = take_common_end(lists);
        } else if (key == "nvcc-flags" || key == "host-flags") {
            common[key] = take_common_start(lists);
        } else {
            common[key] = take_common_values(key, lists);
        }
    }
    return common;
}

void add_flags_for_all_files(ImportedBuild& build, KeyedValues& common) {
    for (const std::string key : {"nvcc-flags", "host-flags"}) {
        Strings flags;
        for (auto& file : build.files) append_new(flags, file.for_all_files[key]);
        for (const auto& flag : flags) {
            const auto lacks_it = [&](ImportedFile& file) { return !has(file.for_all_files[key], flag); };
            if (std::ranges::any_of(build.files, lacks_it))
                build.not_carried.push_back(replace_all(flag, "\n", " ") +
                                            ": it cannot differ by file, so all files get it");
        }
        append(common[key], flags);
    }
}

}  // namespace cudapack
