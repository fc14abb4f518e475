// usage: Tree launch | Tree throw MESSAGE | Tree METHOD MILLISECONDS [MARK] | Tree METHOD STOP-FILE [MARK]
// `launch` starts a worker in Alpha and one in Beta, waits for them, and exits with 7. A worker writes its id
// to the file MARK once it has worked for a while. Its status is 0 in Alpha and 3 in Beta.
// `Tree linger STOP-FILE MARK` works in Alpha, and on SIGTERM in Beta.
using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

static class Tree
{
    static int Main(string[] words)
    {
        if (words[0] == "launch")
        {
            string host = Process.GetCurrentProcess().MainModule.FileName, program = typeof(Tree).Assembly.Location;
            var workers = new[] { Process.Start(host, $"\"{program}\" Alpha 300"), Process.Start(host, $"\"{program}\" Beta 300") };
            foreach (var worker in workers)
                worker.WaitForExit();
            return 7;
        }
        if (words[0] == "throw")
            throw new InvalidOperationException(words[1]);
        if (words[0] == "linger")
        {
            // The signal kills the process after this, and the sleep lets the runtime send its events first.
            Action<object> handler = context => { Main(new[] { "Beta", "300" }); Thread.Sleep(1000); };
            // By reflection, since .NET Core 3.1 lacks the class.
            var create = typeof(object).Assembly.GetType("System.Runtime.InteropServices.PosixSignalRegistration").GetMethod("Create");
            using (var registration = (IDisposable)create.Invoke(null, new[] { Enum.Parse(create.GetParameters()[0].ParameterType, "SIGTERM"), handler }))
                return Main(new[] { "Alpha", words[1], words[2] });
        }
        bool isTimed = int.TryParse(words[1], out int milliseconds);
        // It counts its own work, so that a loaded machine gives it as many samples.
        for (int round = 0; isTimed ? round < milliseconds / 10 : !File.Exists(words[1]) && round < 3000; round++)
        {
            if (words[0] == "Alpha")
                Alpha();
            else
                Beta();
            if (round == 2 && words.Length > 2)
                File.WriteAllText(words[2], Process.GetCurrentProcess().Id.ToString());
            if (!isTimed)
                Thread.Sleep(30);
        }
        return words[0] == "Alpha" ? 0 : 3;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Alpha() => Crunch() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Beta() => Crunch() + 2;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Crunch()
    {
        long hash = 1;
        for (int i = 0; i < 4000000; i++)
            hash = hash * 31 + i;
        return hash;
    }
}
