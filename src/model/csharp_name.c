#include "model/csharp_name.h"

#include <string.h>

enum {
    MOST_DEPTH = 24,    /* of types within types; deeper ones stay as they are */
    LONGEST_NAME = 8192 /* longer ones too, which bounds the time that one takes */
};

/* A piece of a name. */
struct text {
    const char *at;
    const char *end;
};

struct writer {
    struct buffer *out;
    unsigned parts;
};

struct spelling {
    const char *from;
    const char *to;
};

/* In a signature, "int" is as wide as a pointer. */
static const struct spelling keywords[] = {{"int8", "sbyte"},
                                           {"int16", "short"},
                                           {"int32", "int"},
                                           {"int64", "long"},
                                           {"int", "nint"},
                                           {"unsigned int8", "byte"},
                                           {"unsigned int16", "ushort"},
                                           {"unsigned int32", "uint"},
                                           {"unsigned int64", "ulong"},
                                           {"unsigned int", "nuint"},
                                           {"uint8", "byte"},
                                           {"uint16", "ushort"},
                                           {"uint32", "uint"},
                                           {"uint64", "ulong"},
                                           {"native int", "nint"},
                                           {"native uint", "nuint"},
                                           {"native unsigned int", "nuint"},
                                           {"float32", "float"},
                                           {"float64", "double"},
                                           {"wchar", "char"},
                                           {"System.SByte", "sbyte"},
                                           {"System.Int16", "short"},
                                           {"System.Int32", "int"},
                                           {"System.Int64", "long"},
                                           {"System.Byte", "byte"},
                                           {"System.UInt16", "ushort"},
                                           {"System.UInt32", "uint"},
                                           {"System.UInt64", "ulong"},
                                           {"System.IntPtr", "nint"},
                                           {"System.UIntPtr", "nuint"},
                                           {"System.Single", "float"},
                                           {"System.Double", "double"},
                                           {"System.Decimal", "decimal"},
                                           {"System.Char", "char"},
                                           {"System.Boolean", "bool"},
                                           {"System.String", "string"},
                                           {"System.Object", "object"},
                                           {"System.__Canon", "T"},
                                           {"!0", "T"},
                                           {"!!0", "T"},
                                           {NULL, NULL}};

static const struct spelling operators[] = {{"op_Addition", "operator +"},
                                            {"op_Subtraction", "operator -"},
                                            {"op_Multiply", "operator *"},
                                            {"op_Division", "operator /"},
                                            {"op_Modulus", "operator %"},
                                            {"op_Equality", "operator =="},
                                            {"op_Inequality", "operator !="},
                                            {"op_LessThan", "operator <"},
                                            {"op_GreaterThan", "operator >"},
                                            {"op_LessThanOrEqual", "operator <="},
                                            {"op_GreaterThanOrEqual", "operator >="},
                                            {"op_BitwiseAnd", "operator &"},
                                            {"op_BitwiseOr", "operator |"},
                                            {"op_ExclusiveOr", "operator ^"},
                                            {"op_LeftShift", "operator <<"},
                                            {"op_RightShift", "operator >>"},
                                            {"op_UnsignedRightShift", "operator >>>"},
                                            {"op_UnaryNegation", "operator -"},
                                            {"op_UnaryPlus", "operator +"},
                                            {"op_LogicalNot", "operator !"},
                                            {"op_OnesComplement", "operator ~"},
                                            {"op_Increment", "operator ++"},
                                            {"op_Decrement", "operator --"},
                                            {"op_True", "operator true"},
                                            {"op_False", "operator false"},
                                            {"op_Implicit", "implicit operator"},
                                            {"op_Explicit", "explicit operator"},
                                            {"get_Item", "this[].get"},
                                            {"set_Item", "this[].set"},
                                            {NULL, NULL}};

static size_t size_of(struct text text)
{
    return (size_t)(text.end - text.at);
}

static bool starts_with(struct text text, const char *prefix)
{
    return size_of(text) >= strlen(prefix) && memcmp(text.at, prefix, strlen(prefix)) == 0;
}

static bool equals(struct text text, const char *other)
{
    return size_of(text) == strlen(other) && starts_with(text, other);
}

static bool skip(struct text *text, const char *prefix)
{
    bool is_there = starts_with(*text, prefix);
    text->at += is_there ? strlen(prefix) : 0;
    return is_there;
}

static const char *respelled(struct text text, const struct spelling *spellings)
{
    while (spellings->from && !equals(text, spellings->from))
        spellings++;
    return spellings->to;
}

static void put(const struct writer *writer, struct text text)
{
    buffer_append(writer->out, text.at, size_of(text));
}

/* The first of those characters that is in no brackets, or the end. */
static const char *find(struct text text, const char *wanted)
{
    for (size_t depth = 0; text.at < text.end; text.at++) {
        char character = *text.at;
        if (depth == 0 && strchr(wanted, character))
            break;
        if (character == '<' || character == '[' || character == '(')
            depth++;
        else if (depth > 0 && (character == '>' || character == ']' || character == ')'))
            depth--;
    }
    return text.at;
}

/* Takes what precedes the separator, and the separator. */
static struct text take(struct text *text, const char *separators)
{
    struct text first = {text->at, find(*text, separators)};
    text->at = first.end + (first.end < text->end);
    return first;
}

static struct text after_last_dot(struct text text)
{
    struct text last = text;
    while (text.at < text.end)
        last = take(&text, ".");
    return last;
}

static void write_type(const struct writer *writer, struct text type, int depth);
static bool write_generated_class(const struct writer *writer, struct text class);

static void write_types(const struct writer *writer, struct text list, int depth)
{
    while (list.at < list.end) {
        write_type(writer, take(&list, ","), depth + 1);
        buffer_text(writer->out, list.at < list.end ? ", " : "");
    }
}

/* "Name`2", with as many of the arguments as it declares, or all if it is the last to take any. */
static void write_class(const struct writer *writer, struct text name, struct text *arguments, bool is_last,
                        int depth)
{
    struct text own_name = take(&name, "`");
    if (!write_generated_class(writer, own_name))
        put(writer, own_name);
    size_t count = 0;
    for (; name.at < name.end && *name.at >= '0' && *name.at <= '9' && count < 100; name.at++)
        count = count * 10 + (size_t)(*name.at - '0');
    struct text own = {arguments->at, arguments->at};
    for (size_t i = 0; (is_last || i < count) && arguments->at < arguments->end; i++)
        own.end = take(arguments, ",").end;
    if (!(writer->parts & NAME_GENERICS) || (count == 0 && size_of(own) == 0))
        return;
    buffer_text(writer->out, "<");
    write_types(writer, own, depth);
    buffer_fill(writer->out, ',', size_of(own) == 0 ? count - 1 : 0);
    buffer_text(writer->out, ">");
}

/* Where the type's name ends and its arguments or an array's brackets begin. Generated names start with '<'.
 */
static const char *end_of_name(struct text type)
{
    for (const char *start = type.at; (type.at = find(type, "<[*&")) < type.end;) {
        if (*type.at != '<' || (type.at > start && !strchr("+/.", type.at[-1])))
            break;
        type.at++;
        take(&type, ">");
    }
    return type.at;
}

static bool take_type_arguments(struct text *rest, struct text *arguments)
{
    *arguments = (struct text){rest->at, rest->at};
    if (size_of(*rest) < 2 || (*rest->at != '<' && (*rest->at != '[' || strchr("],0*.", rest->at[1]))))
        return false;
    rest->at++;
    *arguments = take(rest, ">]");
    return true;
}

static void write_type(const struct writer *writer, struct text type, int depth)
{
    if (depth > MOST_DEPTH) {
        put(writer, type);
        return;
    }
    while (skip(&type, " "))
        continue;
    while (skip(&type, "required_modifier ") || skip(&type, "optional_modifier "))
        take(&type, " ");
    if (type.at < type.end && type.end[-1] == '&') {
        buffer_text(writer->out, "ref ");
        type.end--;
    }
    if (starts_with(type, "pMT:")) { /* the runtime gave an address, which says nothing */
        if (writer->parts & NAME_ARGUMENT_NAMESPACES)
            put(writer, type);
        else
            buffer_text(writer->out, "?");
        return;
    }
    if (skip(&type, "fnptr ") || skip(&type, "method ")) {
        struct text result = take(&type, "(");
        struct text arguments = take(&type, ")");
        buffer_text(writer->out, "delegate*");
        if (writer->parts & NAME_GENERICS) {
            buffer_text(writer->out, "<");
            write_types(writer, arguments, depth);
            buffer_text(writer->out, size_of(arguments) ? ", " : "");
            write_type(writer, result, depth + 1);
            buffer_text(writer->out, ">");
        }
        put(writer, type);
        return;
    }
    bool is_class = skip(&type, "class ") || skip(&type, "value class ") || skip(&type, "valuetype ");
    struct text name = {type.at, end_of_name(type)};
    struct text rest = {name.end, type.end};
    struct text arguments;
    take_type_arguments(&rest, &arguments);
    const char *keyword = is_class && !starts_with(name, "System.") ? NULL : respelled(name, keywords);
    if (keyword) {
        buffer_text(writer->out, keyword);
    } else if (skip(&name, "!!") || skip(&name, "!")) {
        buffer_text(writer->out, "T");
        put(writer, name);
    } else if (equals(name, "System.Nullable`1") && size_of(arguments) > 0) {
        write_types(writer, arguments, depth);
        buffer_text(writer->out, "?");
    } else {
        if (!(writer->parts & NAME_ARGUMENT_NAMESPACES))
            name = after_last_dot(name);
        while (name.at < name.end) {
            struct text class = take(&name, "+/");
            write_class(writer, class, &arguments, name.at == name.end, depth);
            buffer_text(writer->out, name.at < name.end ? "." : "");
        }
    }
    put(writer, rest);
}

/* "module!Namespace.Outer+Inner[ARGUMENTS].Namespace.IFace.Member(arguments)suffix" */
struct method {
    struct text module;
    struct text name_space; /* with its last dot */
    struct text classes;
    struct text class_arguments;
    struct text interface;
    struct text member;
    struct text arguments;
    struct text suffix;
};

static bool looks_like_interface(struct text name)
{
    return size_of(name) > 2 && name.at[0] == 'I' && name.at[1] >= 'A' && name.at[1] <= 'Z';
}

/* Nothing marks where the type ends and an explicitly implemented interface begins, unless the type is
 * generic or nested. Otherwise the sign is a second start of a namespace. */
static struct text last_class_in(struct text path)
{
    struct text last = after_last_dot(path);
    struct text first = take(&path, ".");
    for (struct text class = first; path.at < path.end;) {
        struct text next = take(&path, ".");
        bool starts_namespace =
            equals(next, "System") || equals(next, "Microsoft") ||
            (size_of(next) == size_of(first) && !memcmp(next.at, first.at, size_of(next)));
        if (find(class, "`+[") < class.end ||
            (starts_namespace && path.at < path.end && looks_like_interface(last)))
            return class;
        class = next;
    }
    return last;
}

static bool parse_method(const char *frame_name, struct method *method)
{
    struct text rest = {frame_name, frame_name + strlen(frame_name)};
    if (size_of(rest) > LONGEST_NAME || *frame_name == '[' || strstr(frame_name, "::"))
        return false;
    method->module = take(&rest, "!");
    struct text path = take(&rest, "(");
    if (path.end == rest.end || find(rest, ")") == rest.end)
        return false;
    method->arguments = take(&rest, ")");
    method->suffix = rest;
    method->member = after_last_dot(path);
    if (size_of(method->member) == 0 || method->member.end != path.end || method->member.at - path.at < 2)
        return false;
    method->member.at -= method->member.at[-2] == '.'; /* .ctor */
    path.end = method->member.at - 1;
    struct text class = last_class_in(path);
    method->name_space = (struct text){path.at, class.at};
    method->interface = (struct text){class.end + (class.end < path.end), path.end};
    method->classes = (struct text){class.at, find(class, "[")};
    class.at = method->classes.end;
    take_type_arguments(&class, &method->class_arguments);
    return size_of(method->classes) > 0 && size_of(class) == 0;
}

/* Splits "<origin>rest". */
static bool take_origin(struct text *name, struct text *origin)
{
    struct text rest = *name;
    if (!skip(&rest, "<") || find(rest, ">") == rest.end)
        return false;
    *origin = take(&rest, ">");
    *name = rest;
    return true;
}

static bool is_state_machine_class(struct text class)
{
    struct text origin;
    return take_origin(&class, &origin) && size_of(origin) > 0 && starts_with(class, "d");
}

static void write_number(const struct writer *writer, struct text number)
{
    if (writer->parts & NAME_NUMBERS && size_of(number) > 0) {
        buffer_text(writer->out, "#");
        put(writer, take(&number, "`"));
    }
}

static void write_member(const struct writer *writer, struct text member, struct text class, int depth)
{
    struct text origin;
    struct text rest = member;
    const char *symbol = respelled(member, operators);
    if (depth < MOST_DEPTH && take_origin(&rest, &origin) && size_of(origin) > 0) {
        bool is_lambda = skip(&rest, "b__");
        if (is_lambda || skip(&rest, "g__")) {
            write_member(writer, origin, class, depth + 1);
            buffer_text(writer->out, is_lambda ? ".lambda" : ".");
            if (!is_lambda)
                put(writer, take(&rest, "|"));
            write_number(writer, rest);
        } else { /* top-level statements are "<Main>$" */
            put(writer, equals(rest, "$") && !(writer->parts & NAME_NUMBERS) ? origin : member);
        }
    } else if (equals(member, ".ctor") || equals(member, ".cctor") || equals(member, "-ctor")) {
        if (equals(member, ".cctor"))
            buffer_text(writer->out, "cctor");
        else
            put(writer, take(&class, "`"));
    } else if (symbol) {
        buffer_text(writer->out, symbol);
    } else if (size_of(member) > 4 && (skip(&rest, "get_") || skip(&rest, "set_"))) {
        put(writer, rest);
        buffer_format(writer->out, ".%.3s", member.at);
    } else {
        put(writer, member);
    }
}

/* As a type, a state machine goes by its method's name, and a lambda's class is a closure. */
static bool write_generated_class(const struct writer *writer, struct text class)
{
    struct text origin;
    if (writer->parts & NAME_NUMBERS)
        return false;
    if (starts_with(class, "<>c"))
        buffer_text(writer->out, "closure");
    else if (is_state_machine_class(class) && take_origin(&class, &origin))
        write_member(writer, origin, origin, 0);
    else
        return false;
    return true;
}

static const char *state_machine_note(enum state_machine kind, struct text origin)
{
    struct text lambda_origin;
    bool is_never_iterator =
        take_origin(&origin, &lambda_origin) && (starts_with(origin, "b__") || equals(origin, "$"));
    return kind == STATE_MACHINE_ASYNC || is_never_iterator ? " async"
           : kind == STATE_MACHINE_ITERATOR                 ? " iterator"
                                                            : " async/iterator";
}

static void write_arguments(const struct writer *writer, struct text arguments)
{
    if (!(writer->parts & (NAME_ARGUMENTS | NAME_PARENTHESES)))
        return;
    buffer_text(writer->out, "(");
    if (writer->parts & NAME_ARGUMENTS)
        write_types(writer, arguments, 0);
    else if (size_of(arguments) > 0)
        buffer_text(writer->out, "...");
    buffer_text(writer->out, ")");
}

/* Writes the classes that the programmer wrote, each with a dot, and gives the last. Closures are left out of
 * the names of their lambdas, and a state machine is left in `classes`. */
static struct text write_classes(const struct writer *writer, struct method *method, struct text *closure)
{
    struct text last = {method->classes.at, method->classes.at};
    size_t start = writer->out->size;
    while (method->classes.at < method->classes.end) {
        struct text rest = method->classes;
        struct text class = take(&rest, "+");
        if (rest.at == rest.end && is_state_machine_class(class))
            break;
        method->classes = rest;
        if (starts_with(class, "<>c") && (rest.at < rest.end || starts_with(method->member, "<"))) {
            *closure = class;
            continue;
        }
        if (!(writer->parts & (NAME_OUTER_CLASSES | NAME_NAMESPACE)))
            writer->out->size = start;
        write_class(writer, class, &method->class_arguments, false, 0);
        buffer_text(writer->out, ".");
        last = class;
    }
    return last;
}

/* Gives the note that follows the name. */
static const char *write_method(const struct writer *writer, struct method *method, struct method_name name)
{
    if (writer->parts & NAME_MODULE) {
        put(writer, method->module);
        buffer_text(writer->out, "!");
    }
    bool is_constructor = equals(method->member, ".ctor") || equals(method->member, ".cctor");
    if (is_constructor)
        buffer_text(writer->out, equals(method->member, ".ctor") ? "new " : "static ");
    if (writer->parts & NAME_NAMESPACE)
        put(writer, method->name_space);
    struct text closure = {method->classes.at, method->classes.at};
    struct text class = write_classes(writer, method, &closure);
    struct text origin;
    struct text machine = method->classes;
    if (take_origin(&machine, &origin)) {
        write_member(writer, origin, class, 0);
        if (skip(&machine, "d__"))
            write_number(writer, machine);
        if (equals(method->member, "MoveNext")) {
            struct method starter;
            if (name.starter && parse_method(name.starter, &starter))
                write_arguments(writer, starter.arguments);
            return state_machine_note(name.state_machine, origin);
        }
        buffer_text(writer->out, ".");
    }
    if (is_constructor) {
        writer->out->size -= writer->out->size > 0 && writer->out->data[writer->out->size - 1] == '.';
        write_arguments(writer, method->arguments);
        return "";
    }
    if (size_of(method->interface) > 0) {
        write_type(writer, method->interface, 0);
        buffer_text(writer->out, ".");
    }
    write_member(writer, method->member, class, 0);
    if (skip(&closure, "<>c__DisplayClass"))
        write_number(writer, closure);
    if (size_of(method->arguments) > 0 || !starts_with(method->member, "get_"))
        write_arguments(writer, method->arguments);
    return "";
}

/* An allocated or thrown type keeps its spelling for as long as there is room for its namespace. */
static bool is_type_label(struct text name)
{
    return size_of(name) <= LONGEST_NAME && *name.at != '[' && !strpbrk(name.at, "! /\\(");
}

size_t write_csharp_name(struct buffer *out, struct method_name name, unsigned parts)
{
    struct writer writer = {out, parts};
    struct text whole = {name.frame_name, name.frame_name + strlen(name.frame_name)};
    struct method method;
    if (parse_method(name.frame_name, &method)) {
        const char *note = write_method(&writer, &method, name);
        buffer_text(out, note);
        put(&writer, method.suffix);
        return strlen(note) + size_of(method.suffix);
    }
    if (!(parts & NAME_NAMESPACE) && is_type_label(whole))
        write_type(&writer, whole, 0);
    else
        put(&writer, whole);
    return 0;
}

bool is_state_machine(const char *frame_name)
{
    struct method method;
    if (!strstr(frame_name, ".MoveNext(") || !parse_method(frame_name, &method))
        return false;
    struct text class = method.classes;
    while (method.classes.at < method.classes.end)
        class = take(&method.classes, "+");
    return is_state_machine_class(class) && equals(method.member, "MoveNext");
}
