/* Follows the grammar of the Itanium C++ ABI, and makes the text of each part at once. All text comes from
 * one pool of fixed size, which bounds time and memory. A failure ends the input, and so every loop. */
#include "image/demangle.h"

#include "image/file.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    POOL_SIZE = 256 * 1024,
    LONGEST_RESULT = 4096,
    MAX_DEPTH = 96,
    MAX_SUBSTITUTIONS = 512,
    MAX_ARGUMENTS = 1024,
};

enum shape {
    SHAPE_PLAIN,
    SHAPE_FUNCTION,
    SHAPE_ARRAY,
    SHAPE_REFERENCE,
    SHAPE_PACK, /* the argument of a variadic template */
};

/* A pointer's star goes between the two texts: "void (*" and ")(int)". */
struct type {
    const char *left;
    const char *right;
    enum shape shape;
    const char *class_name;   /* which its constructors have */
    const struct type *first; /* of a pack */
    const struct type *next;  /* in a list of arguments */
};

struct name {
    const char *text;
    const char *class_name;
    const char *qualifiers; /* of a method */
    const struct type *arguments;
    bool is_template;
    bool lacks_result; /* a constructor, destructor or conversion */
};

struct demangler {
    const char *at;
    bool failed;
    unsigned depth;
    bool is_in_lambda;
    const struct type *parameters; /* the template arguments of the function whose type is being read */
    size_t substitution_count;
    size_t argument_count;
    size_t used;
    struct type substitutions[MAX_SUBSTITUTIONS];
    struct type arguments[MAX_ARGUMENTS];
    char pool[POOL_SIZE];
};

static struct type read_type(struct demangler *d);
static struct name read_name(struct demangler *d);
static const char *read_encoding(struct demangler *d, bool has_parameters);

static const char *fail(struct demangler *d)
{
    d->failed = true;
    d->at = "";
    return "";
}

static bool take(struct demangler *d, const char *prefix)
{
    size_t size = strlen(prefix);
    bool is_there = strncmp(d->at, prefix, size) == 0;
    d->at += is_there ? size : 0;
    return is_there;
}

static void expect(struct demangler *d, const char *prefix)
{
    if (!take(d, prefix))
        fail(d);
}

/* Whether a list goes on. Takes the "E" that ends it. */
static bool has_more(struct demangler *d)
{
    if (!*d->at)
        fail(d);
    return !d->failed && !take(d, "E");
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *copy(struct demangler *d, const char *text, size_t size)
{
    if (d->failed || size >= POOL_SIZE - d->used)
        return fail(d);
    char *result = memcpy(d->pool + d->used, text, size);
    result[size] = 0;
    d->used += size + 1;
    return result;
}

static const char *join_all(struct demangler *d, const char *const *parts)
{
    const char *result = copy(d, "", 0);
    for (; *parts && !d->failed; parts++) {
        d->used--; /* over the NUL */
        copy(d, *parts, strlen(*parts));
    }
    return d->failed ? "" : result;
}

#define JOIN(d, ...) join_all((d), (const char *const[]){__VA_ARGS__, NULL})

static bool ends_with(const char *text, char last)
{
    return text[0] && text[strlen(text) - 1] == last;
}

static const char *add_to_list(struct demangler *d, const char *list, const char *item)
{
    return !item[0] ? list : !list[0] ? item : JOIN(d, list, ", ", item);
}

static size_t read_number(struct demangler *d)
{
    size_t number = 0;
    if (!is_digit(*d->at))
        fail(d);
    while (is_digit(*d->at) && number < POOL_SIZE)
        number = number * 10 + (size_t)(*d->at++ - '0');
    return number;
}

/* "_" is 0, "0_" is 1, and so on. */
static size_t read_index(struct demangler *d)
{
    size_t index = *d->at == '_' ? 0 : read_number(d) + 1;
    expect(d, "_");
    return index;
}

static const char *decimal(struct demangler *d, size_t number)
{
    char text[24];
    return copy(d, text, (size_t)snprintf(text, sizeof text, "%zu", number));
}

static const char *read_digits(struct demangler *d)
{
    const char *start = d->at;
    d->at += strspn(start, "0123456789");
    return copy(d, start, (size_t)(d->at - start));
}

static const char *read_identifier(struct demangler *d)
{
    size_t size = read_number(d);
    if (size == 0 || size > strlen(d->at))
        return fail(d);
    const char *start = d->at;
    d->at += size;
    return strncmp(start, "_GLOBAL__N", 10) == 0 ? "(anonymous namespace)" : copy(d, start, size);
}

static struct type plain(const char *text)
{
    return (struct type){.left = text, .right = "", .class_name = ""};
}

static struct type remember(struct demangler *d, struct type type)
{
    if (d->substitution_count == MAX_SUBSTITUTIONS)
        fail(d);
    else
        d->substitutions[d->substitution_count++] = type;
    return type;
}

static struct type remember_class(struct demangler *d, const char *text, const char *class_name)
{
    return remember(d, (struct type){.left = text, .right = "", .class_name = class_name});
}

/* Puts a copy at the end of a list, and returns the new end. */
static const struct type **append(struct demangler *d, const struct type **end, struct type type)
{
    if (d->argument_count == MAX_ARGUMENTS) {
        fail(d);
        return end;
    }
    struct type *stored = &d->arguments[d->argument_count++];
    *stored = type;
    stored->next = NULL;
    *end = stored;
    return &stored->next;
}

/* A pack has no text until it is expanded. */
static const char *text_of(struct demangler *d, struct type type)
{
    if (type.shape == SHAPE_PACK)
        return fail(d);
    return type.right[0] ? JOIN(d, type.left, type.shape == SHAPE_ARRAY ? " " : "", type.right) : type.left;
}

static const char *expand(struct demangler *d, struct type type)
{
    if (type.shape != SHAPE_PACK)
        return text_of(d, type);
    const char *text = "";
    for (const struct type *item = type.first; item; item = item->next)
        text = add_to_list(d, text, text_of(d, *item));
    return text;
}

/* After the "S". */
static struct type read_substitution(struct demangler *d)
{
    static const char *const standard[][3] = {
        {"a", "std::allocator", "allocator"},
        {"b", "std::basic_string", "basic_string"},
        {"s", "std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "basic_string"},
        {"i", "std::basic_istream<char, std::char_traits<char> >", "basic_istream"},
        {"o", "std::basic_ostream<char, std::char_traits<char> >", "basic_ostream"},
        {"d", "std::basic_iostream<char, std::char_traits<char> >", "basic_iostream"},
    };
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (take(d, standard[i][0]))
            return (struct type){.left = standard[i][1], .right = "", .class_name = standard[i][2]};
    size_t index = 0;
    bool is_first = *d->at == '_';
    for (; (is_digit(*d->at) || (*d->at >= 'A' && *d->at <= 'Z')) && index < MAX_SUBSTITUTIONS; d->at++)
        index = index * 36 + (size_t)(is_digit(*d->at) ? *d->at - '0' : *d->at - 'A' + 10);
    index += !is_first;
    expect(d, "_");
    return index < d->substitution_count ? d->substitutions[index] : plain(fail(d));
}

/* After the "T". */
static struct type read_template_parameter(struct demangler *d)
{
    size_t index = read_index(d);
    if (d->is_in_lambda)
        return plain(JOIN(d, "auto:", decimal(d, index + 1)));
    const struct type *argument = d->parameters;
    for (; argument && index > 0; index--)
        argument = argument->next;
    return argument ? *argument : plain(fail(d));
}

/* After the "L". */
static const char *read_literal(struct demangler *d)
{
    static const char *const suffixes[][2] = {{"i", ""},   {"j", "u"},  {"l", "l"},
                                              {"m", "ul"}, {"x", "ll"}, {"y", "ull"}};
    if (take(d, "b0E"))
        return "false";
    if (take(d, "b1E"))
        return "true";
    const char *text = NULL;
    if (take(d, "_Z"))
        text = read_encoding(d, false);
    for (size_t i = 0; !text && i < COUNT_OF(suffixes); i++) {
        if (take(d, suffixes[i][0])) {
            const char *sign = take(d, "n") ? "-" : "";
            text = JOIN(d, sign, read_digits(d), suffixes[i][1]);
        }
    }
    if (!text) {
        const char *type = text_of(d, read_type(d));
        const char *sign = take(d, "n") ? "-" : "";
        text = *d->at == 'E' ? type : JOIN(d, "(", type, ")", sign, read_digits(d));
    }
    expect(d, "E");
    return text;
}

static bool descend(struct demangler *d)
{
    if (++d->depth > MAX_DEPTH)
        fail(d);
    return !d->failed;
}

/* After the "I" or "J". */
static const char *read_arguments(struct demangler *d, const struct type **first)
{
    const char *text = "";
    *first = NULL;
    descend(d);
    for (const struct type **end = first; has_more(d);) {
        struct type argument = plain("");
        if (take(d, "J") || take(d, "I")) {
            argument.shape = SHAPE_PACK;
            text = add_to_list(d, text, read_arguments(d, &argument.first));
        } else {
            if (take(d, "L")) {
                argument.left = read_literal(d);
            } else if (take(d, "XadL")) { /* an address, the one expression that is common */
                argument.left = JOIN(d, "&", read_literal(d));
                expect(d, "E");
            } else {
                argument = read_type(d);
            }
            text = add_to_list(d, text, text_of(d, argument));
        }
        end = append(d, end, argument);
    }
    d->depth--;
    return text;
}

static const char *with_arguments(struct demangler *d, const char *name, const struct type **first)
{
    const char *list = read_arguments(d, first);
    return JOIN(d, name, ends_with(name, '<') ? " <" : "<", list, ends_with(list, '>') ? " >" : ">");
}

static const char *read_parameters(struct demangler *d)
{
    const char *list = "";
    bool is_empty = take(d, "v");
    while (!is_empty && *d->at && *d->at != 'E' && *d->at != '.' &&
           !((*d->at == 'R' || *d->at == 'O') && d->at[1] == 'E'))
        list = add_to_list(d, list, text_of(d, read_type(d)));
    return JOIN(d, "(", list, ")");
}

static const char *read_operator(struct demangler *d)
{
    static const char *const operators[] = {
        "nw new", "na new[]", "dl delete", "da delete[]", "aw co_await", "ps+",   "ng-",   "ad&",
        "de*",    "co~",      "pl+",       "mi-",         "ml*",         "dv/",   "rm%",   "an&",
        "or|",    "eo^",      "aS=",       "pL+=",        "mI-=",        "mL*=",  "dV/=",  "rM%=",
        "aN&=",   "oR|=",     "eO^=",      "ls<<",        "rs>>",        "lS<<=", "rS>>=", "eq==",
        "ne!=",   "lt<",      "gt>",       "le<=",        "ge>=",        "nt!",   "aa&&",  "oo||",
        "pp++",   "mm--",     "cm,",       "pm->*",       "pt->",        "cl()",  "ix[]",  "ss<=>",
    };
    if (take(d, "li"))
        return JOIN(d, "operator\"\" ", read_identifier(d));
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (strncmp(d->at, operators[i], 2) == 0) {
            d->at += 2;
            return JOIN(d, "operator", operators[i] + 2);
        }
    }
    return fail(d);
}

/* After the "Ul". */
static const char *read_lambda(struct demangler *d)
{
    bool was_in_lambda = d->is_in_lambda;
    d->is_in_lambda = true;
    const char *parameters = read_parameters(d);
    d->is_in_lambda = was_in_lambda;
    expect(d, "E");
    return JOIN(d, "{lambda", parameters, "#", decimal(d, read_index(d) + 1), "}");
}

/* Adds one part to the name. */
static void read_unqualified(struct demangler *d, struct name *name)
{
    const char *part;
    take(d, "L"); /* internal linkage */
    name->is_template = name->lacks_result = false;
    if (is_digit(*d->at)) {
        part = name->class_name = read_identifier(d);
    } else if ((*d->at == 'C' || *d->at == 'D') && is_digit(d->at[1])) {
        const char *tilde = *d->at == 'D' ? "~" : "";
        d->at += 2;
        part = name->class_name[0] ? JOIN(d, tilde, name->class_name) : fail(d);
        name->lacks_result = true;
    } else if (take(d, "CI1") || take(d, "CI2")) { /* an inherited constructor */
        part = read_type(d).class_name;
        name->lacks_result = true;
    } else if (take(d, "cv")) {
        part = JOIN(d, "operator ", text_of(d, read_type(d)));
        name->lacks_result = true;
    } else if (take(d, "Ul")) {
        part = name->class_name = read_lambda(d);
    } else if (take(d, "Ut")) {
        part = name->class_name = JOIN(d, "{unnamed type#", decimal(d, read_index(d) + 1), "}");
    } else {
        part = read_operator(d);
    }
    while (take(d, "B"))
        part = JOIN(d, part, "[abi:", read_identifier(d), "]");
    name->text = name->text[0] ? JOIN(d, name->text, "::", part) : part;
}

static const char *read_qualifiers(struct demangler *d)
{
    const char *restricted = take(d, "r") ? " restrict" : "";
    const char *is_volatile = take(d, "V") ? " volatile" : "";
    return JOIN(d, take(d, "K") ? " const" : "", is_volatile, restricted);
}

static const char *read_reference_qualifier(struct demangler *d)
{
    return take(d, "R") ? " &" : take(d, "O") ? " &&" : "";
}

static void start_with_type(struct demangler *d, struct name *name, struct type type)
{
    name->text = name->text[0] ? fail(d) : text_of(d, type);
    name->class_name = type.class_name;
}

/* After the "N". */
static void read_nested_name(struct demangler *d, struct name *name)
{
    const char *qualifiers = read_qualifiers(d);
    name->qualifiers = JOIN(d, qualifiers, read_reference_qualifier(d));
    while (has_more(d)) {
        if (take(d, "M")) /* follows the member that a lambda initializes */
            continue;
        if (take(d, "S")) {
            start_with_type(d, name, take(d, "t") ? plain("std") : read_substitution(d));
            continue;
        }
        if (take(d, "T")) {
            start_with_type(d, name, read_template_parameter(d));
        } else if (name->text[0] && take(d, "I")) {
            name->text = with_arguments(d, name->text, &name->arguments);
            name->is_template = true;
        } else {
            read_unqualified(d, name);
        }
        if (*d->at != 'E')
            remember_class(d, name->text, name->class_name);
    }
}

/* After the "Z". */
static struct name read_local_name(struct demangler *d)
{
    const char *function = read_encoding(d, true);
    expect(d, "E");
    struct name name = read_name(d);
    name.text = JOIN(d, function, "::", name.text);
    if (d->at[0] == '_' && is_digit(d->at[1])) { /* tells apart locals of one name */
        d->at += 2;
    } else if (take(d, "__")) {
        read_index(d);
    }
    return name;
}

static struct name read_name(struct demangler *d)
{
    struct name name = {.text = "", .class_name = "", .qualifiers = ""};
    if (!descend(d))
        return name;
    if (take(d, "N")) {
        read_nested_name(d, &name);
    } else if (take(d, "Z")) {
        name = read_local_name(d);
    } else {
        name.text = take(d, "St") ? "std" : "";
        bool is_substituted = !name.text[0] && take(d, "S");
        if (is_substituted)
            start_with_type(d, &name, read_substitution(d));
        else
            read_unqualified(d, &name);
        if (take(d, "I")) {
            if (!is_substituted)
                remember_class(d, name.text, name.class_name);
            name.text = with_arguments(d, name.text, &name.arguments);
            name.is_template = true;
        }
    }
    d->depth--;
    return name;
}

/* A function's or a variable's name. The parameters are always read, since later parts may refer to them. */
static const char *read_encoding(struct demangler *d, bool has_parameters)
{
    struct name name = read_name(d);
    if (*d->at == 'E')
        return name.text;
    const struct type *outer = d->parameters;
    bool was_in_lambda = d->is_in_lambda;
    d->is_in_lambda = false;
    if (name.is_template)
        d->parameters = name.arguments;
    if (name.is_template && !name.lacks_result)
        read_type(d);
    const char *parameters = read_parameters(d);
    d->parameters = outer;
    d->is_in_lambda = was_in_lambda;
    return has_parameters ? JOIN(d, name.text, parameters, name.qualifiers) : name.text;
}

static struct type modify_one(struct demangler *d, struct type type, const char *mark)
{
    bool is_qualifier = mark[0] == ' ' && !ends_with(mark, '*');
    if (type.shape == SHAPE_PACK)
        return plain(fail(d));
    if (type.shape == SHAPE_REFERENCE && (is_qualifier || mark[0] == '&')) { /* references collapse */
        size_t size = strlen(type.left);
        if (strcmp(mark, "&") == 0 && size >= 2 && type.left[size - 2] == '&')
            type.left = copy(d, type.left, size - 1);
    } else if (is_qualifier && type.shape == SHAPE_FUNCTION) {
        type.right = JOIN(d, type.right, mark);
    } else if (is_qualifier) {
        type.left = JOIN(d, type.left, mark);
    } else {
        bool is_array = type.shape == SHAPE_ARRAY;
        bool needs_brackets = is_array || type.shape == SHAPE_FUNCTION;
        if (needs_brackets)
            type.right = JOIN(d, is_array ? ") " : ")", type.right);
        type.left = needs_brackets ? JOIN(d, type.left, is_array ? " (" : "(", mark + (mark[0] == ' '))
                                   : JOIN(d, type.left, mark);
        type.shape = mark[0] == '&' ? SHAPE_REFERENCE : SHAPE_PLAIN;
    }
    return type;
}

/* Reads a type, and adds a mark such as "*", "&&", " const" or " Class::*". */
static struct type read_modified(struct demangler *d, const char *mark)
{
    struct type type = read_type(d);
    if (type.shape != SHAPE_PACK)
        return modify_one(d, type, mark);
    const struct type *item = type.first;
    type.first = NULL;
    for (const struct type **end = &type.first; item && !d->failed; item = item->next)
        end = append(d, end, modify_one(d, *item, mark));
    return type;
}

static struct type read_function_type(struct demangler *d, const char *qualifiers)
{
    const char *exceptions = take(d, "Do") ? " noexcept" : "";
    expect(d, "F");
    take(d, "Y"); /* extern "C" */
    struct type result = read_type(d);
    const char *parameters = read_parameters(d);
    struct type type = plain(result.right[0] ? result.left : JOIN(d, text_of(d, result), " "));
    type.right = JOIN(d, parameters, qualifiers, read_reference_qualifier(d), exceptions, result.right);
    type.shape = SHAPE_FUNCTION;
    expect(d, "E");
    return type;
}

/* After the "A". */
static struct type read_array_type(struct demangler *d)
{
    const char *size = *d->at == 'T' ? text_of(d, read_type(d)) : read_digits(d);
    expect(d, "_");
    struct type type = read_type(d);
    if (type.shape == SHAPE_PACK)
        return plain(fail(d));
    type.right = JOIN(d, "[", size, "]", type.right);
    type.shape = SHAPE_ARRAY;
    return type;
}

static const char *read_builtin_type(struct demangler *d)
{
    static const char *const types[][2] = {
        {"v", "void"},
        {"w", "wchar_t"},
        {"b", "bool"},
        {"c", "char"},
        {"a", "signed char"},
        {"h", "unsigned char"},
        {"s", "short"},
        {"t", "unsigned short"},
        {"i", "int"},
        {"j", "unsigned int"},
        {"l", "long"},
        {"m", "unsigned long"},
        {"x", "long long"},
        {"y", "unsigned long long"},
        {"n", "__int128"},
        {"o", "unsigned __int128"},
        {"f", "float"},
        {"d", "double"},
        {"e", "long double"},
        {"g", "__float128"},
        {"z", "..."},
        {"Da", "auto"},
        {"Dc", "decltype(auto)"},
        {"Dn", "decltype(nullptr)"},
        {"Di", "char32_t"},
        {"Ds", "char16_t"},
        {"Du", "char8_t"},
        {"Dh", "half"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (take(d, types[i][0]))
            return types[i][1];
    return NULL;
}

static struct type read_compound_type(struct demangler *d)
{
    const char *qualifiers = *d->at && strchr("rVK", *d->at) ? read_qualifiers(d) : "";
    if (*d->at == 'F' || strncmp(d->at, "Do", 2) == 0)
        return read_function_type(d, qualifiers);
    if (qualifiers[0])
        return read_modified(d, qualifiers);
    if (take(d, "P"))
        return read_modified(d, "*");
    if (take(d, "R"))
        return read_modified(d, "&");
    if (take(d, "O"))
        return read_modified(d, "&&");
    if (take(d, "C"))
        return read_modified(d, " _Complex");
    if (take(d, "M"))
        return read_modified(d, JOIN(d, " ", text_of(d, read_type(d)), "::*"));
    if (take(d, "A"))
        return read_array_type(d);
    if (take(d, "Dp"))
        return plain(expand(d, read_type(d)));
    if (take(d, "Dv")) {
        const char *count = read_digits(d);
        expect(d, "_");
        return read_modified(d, JOIN(d, " __vector(", count, ")"));
    }
    if (!is_digit(*d->at) && *d->at != 'N' && *d->at != 'Z' && *d->at != 'S')
        return plain(fail(d));
    struct name name = read_name(d);
    return (struct type){.left = name.text, .right = "", .class_name = name.class_name};
}

static struct type read_type(struct demangler *d)
{
    const char *builtin = read_builtin_type(d);
    if (builtin)
        return plain(builtin);
    if (!descend(d))
        return plain("");
    struct type type;
    if (*d->at == 'T' || (*d->at == 'S' && d->at[1] != 't')) {
        type = *d->at++ == 'T' ? remember(d, read_template_parameter(d)) : read_substitution(d);
        const struct type *arguments;
        if (take(d, "I"))
            type = remember_class(d, with_arguments(d, text_of(d, type), &arguments), type.class_name);
    } else {
        type = remember(d, read_compound_type(d));
    }
    d->depth--;
    return type;
}

static void skip_thunk_offsets(struct demangler *d, unsigned count)
{
    while (count-- > 0) {
        take(d, "n");
        read_digits(d);
        expect(d, "_");
    }
}

/* The code that compilers make for a function or variable. */
static const char *read_special_prefix(struct demangler *d)
{
    if (take(d, "Th")) {
        skip_thunk_offsets(d, 1);
        return "non-virtual thunk to ";
    }
    if (take(d, "Tv")) {
        skip_thunk_offsets(d, 2);
        return "virtual thunk to ";
    }
    if (take(d, "Tc")) {
        for (int i = 0; i < 2; i++)
            skip_thunk_offsets(d, take(d, "h") ? 1 : take(d, "v") ? 2 : 0);
        return "covariant return thunk to ";
    }
    return take(d, "TH")    ? "TLS init function for "
           : take(d, "TW")  ? "TLS wrapper function for "
           : take(d, "GTt") ? "transaction clone for "
                            : "";
}

void demangle(struct bytes name, struct buffer *out)
{
    if (!bytes_start_with(name, "_Z")) {
        buffer_append(out, name.data, name.size);
        return;
    }
    struct demangler *d = malloc(sizeof *d);
    if (!d) {
        out->failed = true;
        return;
    }
    memset(d, 0, offsetof(struct demangler, substitutions));
    d->at = copy(d, (const char *)name.data + 2, name.size - 2);
    const char *prefix = read_special_prefix(d);
    const char *text = read_name(d).text;
    if (d->failed || !text[0] || strlen(text) > LONGEST_RESULT)
        buffer_append(out, name.data, name.size);
    else
        buffer_format(out, "%s%s", prefix, text);
    free(d);
}
