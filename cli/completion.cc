#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/output.h"

namespace ramjet::cli {
namespace {

constexpr std::string_view completion_script = R"bash(# Bash completion for ramjet.

# Sets, for the command whose words are $1, the caller's variables. Fails if there is none such.
_ramjet_describe() {
  case $1 in
@CASES@    *) return 1 ;;
  esac
}

_ramjet() {
  local current=${COMP_WORDS[COMP_CWORD]} command=ramjet given=0 word option='' nameserver=()
  local subcommands switches options arguments words
  _ramjet_describe ramjet
  # COMP_WORDS splits at colons, which addresses have.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] || unset 'words[-1]'
  for word in "${words[@]:1}"; do
    if [[ -n $option ]]; then
      [[ $option != -n && $option != --nameserver ]] || nameserver=(-n "$word")
      option=''
    elif [[ $word == -* ]]; then
      [[ " $options " != *" $word "* ]] || option=$word
    elif [[ -n $subcommands ]] && _ramjet_describe "$command $word"; then
      command+=" $word"
    else
      given=$((given + 1))
    fi
  done

  local choices='' kind=${arguments[given]:-}
  [[ -z $option ]] || kind=${option#--}
  if [[ -z $option && $current == -* ]]; then
    choices="$switches $options --help"
  elif [[ ${kind,,} == topic || ${kind,,} == group ]]; then
    # Only well-formed names, since compgen expands its words.
    choices=$("$1" "${kind,,}" list --timeout 1s "${nameserver[@]}" 2>/dev/null |
      sed -n '1!s/^\([A-Za-z0-9%_-]*\) .*/\1/p')
  elif [[ -z $option ]]; then
    choices=$subcommands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _ramjet ramjet
)bash";

std::string cases_for(const Command& command, const std::string& words) {
  std::vector<std::string> subcommands;
  std::vector<std::string> switches;
  std::vector<std::string> options;
  std::vector<std::string> arguments;
  std::string inner_cases;
  for (const Command& inner : command.subcommands) {
    subcommands.push_back(inner.name);
    inner_cases += cases_for(inner, words + " " + inner.name);
  }
  if (words == command.name) switches.emplace_back("--version");
  for (const Flag& flag : command.flags) {
    auto& kind = flag.value_name.empty() ? switches : options;
    (flag.names.starts_with('-') ? kind : arguments)
        .push_back(absl::StrReplaceAll(flag.names, {{",", " "}}));
  }
  return fmt::format("    '{}') subcommands='{}' switches='{}' options='{}' arguments=({}) ;;\n",
                     words, fmt::join(subcommands, " "), fmt::join(switches, " "),
                     fmt::join(options, " "), fmt::join(arguments, " ")) +
         inner_cases;
}

}  // namespace

Command completion_command(const Command& program) {
  return {.name = "completion",
          .summary = "Print a bash completion script",
          .footer =
              "The package installs it. Otherwise, in ~/.bashrc:\n"
              "  source <(ramjet completion)",
          .run = [&program] {
            print(absl::StrReplaceAll(std::string(completion_script),
                                      {{"@CASES@", cases_for(program, program.name)}}));
            return Result<void>();
          }};
}

}  // namespace ramjet::cli
