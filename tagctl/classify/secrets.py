"""Mask what is plainly a secret. It catches well-known shapes, and is no guarantee.

Every pattern runs in linear time: a repeat is bounded, or consumes all that it reads.
"""

import re

MASK = "[secret]"
_WHOLE = re.compile(
    r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----.*?(?:-----END [A-Z ]*-----|\Z)"
    r"|\b(?:sk|pk|rk|hf|gsk|xai|hsk|npm|pypi|glpat|gh[pousr]|github_pat|xox[a-z])[-_]"
    r"(?:(?=[\w-]{0,200}\d)[\w-]{16,}|[\w-]{0,12}[A-Za-z]{20,}[\w-]*)"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{30,}|\b\d{8,10}:AA[\w-]{30,}"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    re.DOTALL,
)
# Each match of that slow pattern has one of these in it, and most texts have none.
_SIGNS_OF_WHOLE = ("-----BEGIN", "AKIA", "ASIA", "AIza", ":AA", "eyJ")
_LONG_TAIL = re.compile(r"[-_][\w-]{16}")
_IN_A_URL = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/]{1,200}(?=@)")

_QUOTE = r"""(?:\\?["'`])?"""
_GAP = r"(?:[ \t]|\\\r?\n){1,40}"
_ASSIGNED = rf"{_QUOTE}[ \t]{{0,40}}(?:=>|:=|=(?!=)|:)[ \t]{{0,40}}"
_IN_QUOTES = (
    r'(?<=\\")[^"\n]{1,200}(?=\\")'
    r'|(?<=")(?:[^"\\\n]|\\.){1,200}(?=")'
    r"|(?<=')[^'\n]{1,200}(?=')"
)
# Punctuation ends a bare value only at the end of the word, or before another setting.
_BARE = r"""(?:[^\s"'`,;&\\]|["'`](?=\w)|[,;&](?![\s"']|$|\w{1,40}=)|\\(?![nr"'\s]))+"""
_VALUE = rf"(?![\s),])(?:{_IN_QUOTES}|{_BARE})"
# What follows a flag when people write about it, and what only switches a setting.
_NOT_A_PLAIN_WORD = (
    r"(?!(?i:flags?|options?|arguments?|parameters?|switch|an?|the|and|or|but|to|in|on|of|for"
    r"|with|as|if|when|instead|is|was|takes|can|will|must|should|true|false|yes|no|none|null|off)"
    r"""[.,;:)"'`]{0,3}(?!\S)|--?[a-z])"""
)
_NOT_PROSE_OR_CODE = r"(?!:[ \t]{1,9}[a-z]+ [a-z]| = [\w.]{1,60}[(\[])"

_LONG_NAME = r"(?i:api[-_ ]?key|access[-_]?key|secret(?:[-_]?key)?|token|passw(?:or)?d|passphrase)"
# "Pass" is an ordinary word too, so it counts only in a name that is not about passing.
_PASS = (
    r"(?i:(?:(?<=\w[-_.])|\b(?:db|pg|ssh|sql|ftp|smtp|root|admin|user))(?:pass|pwd?))"
    r"(?<!(?i:first|econd|third|ingle|multi).(?i:pass))"
    r"(?<!(?i:one|two|low|igh|and).(?i:pass))"
    r"|(?<=[a-z])(?:Pass|Pwd)|\b(?<!\w-)(?:PASS|pass|[pP]wd|PWD(?!=/))(?=[\"'=])"
)
_KEY = (
    r"(?<=[A-Z0-9]_)(?:KEY|AUTH|PAT|PSK|PIN|SALT|CREDENTIALS?|SECRET|TOKEN)"
    r"(?<!PRIMARY_KEY|FOREIGN_KEY)(?<!PUBLIC_KEY)(?<!CACHE_KEY)(?<!SORT_KEY)"
    r"|(?i:(?:private|master|encryption|signing|account)[-_]?key|secret_key_base)"
)
_FLAG = r"password|passwd|passphrase|(?:store|key|require)?pass|token|secret|api-?key"
_SCHEME = r"(?i:basic|bearer|token|api-?key)"
_HAS_A_DIGIT = r"(?=[^\s\d]{0,40}\d)(?!\d{1,3}\b)"

# What comes just before a secret, after the words of which a text must have one to be searched.
_LABELS = [
    ("bearer", r"\b(?i:bearer) +(?=[\w.~+/=-]{16})"),
    ("authorization", rf"(?i:authorization){_ASSIGNED}{_QUOTE}{_SCHEME} (?=[\w.~+/=-]{{8}})"),
    ("key secret token pass", rf"""{_LONG_NAME}{_ASSIGNED}{_QUOTE}(?=[^\s"',;\\]{{6}})"""),
    (
        "pass",
        rf"""(?i:passw(?:or)?d|passphrase)(?:=|{_ASSIGNED}\\?["'])(?!=){_NOT_A_PLAIN_WORD}""",
    ),
    ("pass pw", rf"(?:{_PASS}){_NOT_PROSE_OR_CODE}{_ASSIGNED}{_QUOTE}{_NOT_A_PLAIN_WORD}"),
    (
        "key _auth _pat _psk _pin _salt _credential _secret _token",
        rf"(?:{_KEY}){_NOT_PROSE_OR_CODE}{_ASSIGNED}{_QUOTE}{_NOT_A_PLAIN_WORD}",
    ),
    (
        "pass token secret key",
        rf"(?<!\S)--?(?:(?!no-|ask-)\w{{1,20}}-)?(?:{_FLAG}){_GAP}{_QUOTE}{_NOT_A_PLAIN_WORD}",
    ),
    ("pass", rf"\b(?i:pass(?:word|phrase)(?: is| was|:)) {_QUOTE}{_HAS_A_DIGIT}"),
    ("machine", r"\bmachine \S{1,200}\s{1,9}login \S{1,200}\s{1,9}password "),
    ("identified", r"\b(?i:identified(?: with \w{1,40})? by) '"),
    ("password", r"\b(?:(?i:(?:with|encrypted|login) password)|PASSWORD) '"),
    ("pass", rf"(?m:^)requirepass {_QUOTE}|-pass(?:in|out) pass:"),
]
_AFTER_A_LABEL = [(signs.split(), re.compile(f"({label}){_VALUE}")) for signs, label in _LABELS]
_IN_AN_ELEMENT = re.compile(rf"(<\w{{0,20}}{_LONG_NAME}>)[^<\s][^<\n]{{0,200}}(?=</)")

_USER = rf"""{_QUOTE}(?!\d+:\d+\s)[^\s:%"']{{0,200}}"""
_REST_OF_A_QUOTED_LOGIN = r"""(?<=:)[^"'\\\n]{1,200}(?=\\?["'](?!\S))"""
# What comes just before the password, for the programs that take one as an argument.
_PASSWORD_FLAGS = {
    "curl": rf"(?:-[a-zA-Z]{{0,6}}[uU](?:{_GAP})?|--(?:proxy-)?user(?:=|{_GAP})){_USER}:",
    "http https xh": rf"(?:-a|--auth)(?:=|{_GAP}){_USER}:",
    "smbclient rpcclient": rf"(?:-U|--user=?)(?:{_GAP})?{_USER}%",
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb 7z 7za rar unrar": (
        rf"-p(?!(?:rint0?|erm|ath|rune)\b|\d+:\d){_QUOTE}"
    ),
    "mongo mongosh mongodump mongorestore cqlsh login": rf"-p(?:{_GAP})?(?!\d+:\d){_QUOTE}",
    "sshpass": rf"(?<=sshpass )-p(?:{_GAP})?{_QUOTE}",
    "sqlcmd bcp zip unzip ipmitool mosquitto_pub mosquitto_sub": rf"-P(?:{_GAP})?{_QUOTE}",
    "redis-cli valkey-cli": rf"-a{_GAP}{_QUOTE}",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami": rf"-w{_GAP}{_QUOTE}",
    "htpasswd": rf"-\w{{0,4}}b\w{{0,4}}(?:{_GAP}\S{{1,200}}){{1,2}}{_GAP}{_QUOTE}",
}
_PASSWORD_OF = {
    program: rf"((?<!\S){flag}){_NOT_A_PLAIN_WORD}(?:{_REST_OF_A_QUOTED_LOGIN}|{_VALUE})"
    for programs, flag in _PASSWORD_FLAGS.items()
    for program in programs.split()
}
_PROGRAM = re.compile(rf"\b({'|'.join(_PASSWORD_OF)})(?:\.exe|-dump|-admin)?[ \t]")
# A command runs to the end of its line, or to the next command.
_COMMAND = re.compile(rf"{_PROGRAM.pattern}(?:\\\r?\n|(?! (?:&&|\|\|?) ).)*")
_ANY_FLAG = re.compile(r"\s--?[a-zA-Z]")


def mask_secrets(text: str) -> str:
    """Replace keys, tokens and passwords with `[secret]`."""
    if any(sign in text for sign in _SIGNS_OF_WHOLE) or _LONG_TAIL.search(text):
        text = _WHOLE.sub(MASK, text)
    folded = text.casefold()
    for signs, pattern in _AFTER_A_LABEL:
        if any(sign in folded for sign in signs):
            text = pattern.sub(rf"\1{MASK}", text)
    if _ANY_FLAG.search(text):
        text = _COMMAND.sub(_mask_command, text)
    text = _IN_AN_ELEMENT.sub(rf"\1{MASK}", text)
    return _IN_A_URL.sub(rf"\1{MASK}", text)


def _mask_command(found: re.Match[str]) -> str:
    """Mask the password of each program in a command, since one may run another."""
    command = found[0]
    for program in dict.fromkeys(_PROGRAM.findall(command)):
        command = re.sub(_PASSWORD_OF[program], rf"\1{MASK}", command)
    return command
