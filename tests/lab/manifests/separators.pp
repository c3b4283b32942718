# Line and paragraph separators in a log message, which libyaml writes as line breaks.
notify { 'one line': message => "a\u{2028}b" }
notify { 'several': message => "a\nb\u{2029}c" }
