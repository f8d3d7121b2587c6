#include "cudapack/base/templates.hpp"

#include <mustache.hpp>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

const std::map<std::string, std::string_view>& embedded_templates() {
    static const std::map<std::string, std::string_view> templates = {
#include "templates.inc"
    };
    return templates;
}

}  // namespace

struct TemplateConverter {
    static kainjow::mustache::data convert(const TemplateData& data) {
        kainjow::mustache::data converted;
        for (const auto& [key, text] : data.texts_) converted.set(key, text);
        for (const auto& [key, condition] : data.conditions_) converted.set(key, condition);
        for (const auto& [key, items] : data.lists_) {
            kainjow::mustache::data list(kainjow::mustache::data::type::list);
            for (const auto& item : items) list.push_back(convert(item));
            converted.set(key, list);
        }
        return converted;
    }
};

TemplateData& TemplateData::set(const std::string& key, std::string text) {
    texts_[key] = std::move(text);
    return *this;
}

TemplateData& TemplateData::when(const std::string& key, bool condition) {
    conditions_[key] = condition;
    return *this;
}

TemplateData& TemplateData::add(const std::string& key, TemplateData item) {
    lists_[key].push_back(std::move(item));
    return when("any_" + key, true);
}

std::string render_template(const std::string& name, const TemplateData& data) {
    kainjow::mustache::data values = TemplateConverter::convert(data);
    for (const auto& entry : embedded_templates()) {
        const std::string_view text = entry.second;
        values.set(replace_all(entry.first, ".", "_"),
                   kainjow::mustache::partial([text] { return std::string(text); }));
    }
    kainjow::mustache::mustache parsed{std::string(embedded_templates().at(name + ".mustache"))};
    parsed.set_custom_escape([](const std::string& text) { return text; });
    std::string rendered = parsed.render(values);
    if (!parsed.is_valid()) throw failure("the template " + name + " is broken: " + parsed.error_message());
    return rendered;
}

}  // namespace cudapack
