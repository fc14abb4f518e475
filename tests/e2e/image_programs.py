"""C# programs for the tests of lines and IL offsets."""

# Prints each stack frame of its exceptions, as the runtime sees it.
THROWER = """
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;

static class Thrower
{
    sealed class Sulky : IDisposable { public void Dispose() => throw new InvalidOperationException(); }

    static void Try(Action action)
    {
        try { action(); }
        catch (Exception error) {
            foreach (var frame in new StackTrace(error, true).GetFrames()) {
                var method = frame.GetMethod();
                Console.WriteLine(string.Join("\\t", method.Module.Name, method.MetadataToken,
                    method.IsGenericMethod || method.DeclaringType.IsGenericType, frame.GetNativeOffset(),
                    frame.GetILOffset(), frame.GetFileName(), frame.GetFileLineNumber()));
            }
        }
    }

    static void Using()
    {
        using (new Sulky()) {
            GC.KeepAlive(
                null);
        }
    }

    static async Task Later(int n)
    {
        await Task.Yield();
        if (n > 0)
            throw new ArgumentException();
    }

    static IEnumerable<int> Count()
    {
        yield return 1;
        throw new ArgumentException();
    }

    static void Jumps<T>(int n)
    {
#line 90000
        if (n == 0) throw new ArgumentException();
#line 200
        if (n == 1) throw new ArgumentException();
#line 7 "Template.txt"
        if (n == 2) throw new ArgumentException();
#line hidden
        if (n == 3) throw new ArgumentException();
#line default
        throw new ArgumentException();
    }

    static void Main()
    {
        Try(Using);
        Try(() => Later(1).GetAwaiter().GetResult());
        Try(() => Count().ToList());
        for (int n = 0; n < 5; n++)
            Try(() => Jumps<string>(n));
        Try(() => int.Parse("x"));
        Try(() => Guid.Parse("x"));
        Try(() => Version.Parse("1.x"));
        Try(() => TimeSpan.Parse("x"));
        Try(() => DateTime.ParseExact("x", "yyyy", null));
        Try(() => new DateTime(2000, 13, 1));
        Try(() => "text".Substring(9));
        Try(() => string.Format("{1}", 0));
        Try(() => Convert.FromBase64String("!"));
        Try(() => Enum.Parse(typeof(DayOfWeek), "x"));
        Try(() => Type.GetType("Missing", true));
        Try(() => new Uri("::"));
        Try(() => System.IO.File.ReadAllText("/missing/file"));
        Try(() => new System.Text.RegularExpressions.Regex("(a"));
        Try(() => System.Text.Json.JsonDocument.Parse("[1,"));
        Try(() => System.Numerics.BigInteger.Parse("x"));
        Try(() => new Dictionary<string, string> { { "a", "" }, { "a", "" } }.Clear());
        Try(() => new Stack<string>().Pop());
        Try(() => new string[0].First());
    }
}
"""

# Prints what System.Reflection.Metadata reads in a portable PDB.
PDB_READER = """
using System;
using System.IO;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;

static void Print(params object[] fields) => Console.WriteLine(string.Join("\\t", fields));

var pdb = MetadataReaderProvider.FromPortablePdbStream(File.OpenRead(args[0])).GetMetadataReader();
foreach (var handle in pdb.MethodDebugInformation) {
    int token = MetadataTokens.GetToken(handle.ToDefinitionHandle());
    var method = pdb.GetMethodDebugInformation(handle);
    foreach (var point in method.GetSequencePoints())
        Print("point", token, point.Offset, point.IsHidden ? 0 : point.StartLine, point.EndLine,
              pdb.GetString(pdb.GetDocument(point.Document).Name));
}
"""


def many_methods(count):
    """With over 2,047 methods, a portable PDB's references to them become wider."""
    methods = (f"public static int M{i}(int n) {{\nif (n > {i})\nn--;\nreturn n; }}\n" for i in range(count))
    return "public static class Many {\n" + "".join(methods) + "}\n"
