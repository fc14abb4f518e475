// A service that keeps making and freeing dynamic methods, assemblies and threads, and whose stacks show what each frame is.
//
// A dynamic method "Made<N>_<serial>" calls only "Spin<N>", so a wrong name shows. The threads "locked out" and
// "sleeper" block at the start, and stay so. Arguments: methods a second (0 for an idle service), microseconds of
// work in each, the number of sleepers, and how often each thread runs the method that was made first. With a fifth,
// nothing is freed.
// A line on its input lets "locked out" go on; the end of it ends the program.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

public static class Churn
{
    const MethodImplOptions Plain = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
    const int Kinds = 7, PerThread = 10, PerAssembly = 100, PerCollection = 200;
    static readonly object gate = new object();
    static long workTicks;
    static int serial, oldRuns;
    static Action veteran;
    static List<Action> kept;

    [MethodImpl(Plain)]
    static void Spin()
    {
        for (long until = Stopwatch.GetTimestamp() + workTicks; Stopwatch.GetTimestamp() < until;)
            for (int i = 0; i < 2000; i++) { }
    }

    [MethodImpl(Plain)] public static void Spin0() => Spin();
    [MethodImpl(Plain)] public static void Spin1() => Spin();
    [MethodImpl(Plain)] public static void Spin2() => Spin();
    [MethodImpl(Plain)] public static void Spin3() => Spin();
    [MethodImpl(Plain)] public static void Spin4() => Spin();
    [MethodImpl(Plain)] public static void Spin5() => Spin();
    [MethodImpl(Plain)] public static void Spin6() => Spin();
    [MethodImpl(Plain)] public static void SpinOld() => Spin();
    [MethodImpl(Plain)] public static void Pad() { }

    static Action Make(string name, string callee, int padding)
    {
        var method = new DynamicMethod(name, null, null, typeof(Churn));
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Call, typeof(Churn).GetMethod(callee));
        for (int i = 0; i <= padding; i++) // so that reused addresses overlap only in part
            il.Emit(OpCodes.Call, typeof(Churn).GetMethod("Pad"));
        il.Emit(OpCodes.Ret);
        return (Action)method.CreateDelegate(typeof(Action));
    }

    static Action MakeCollectible(string name, string callee)
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Of" + name), AssemblyBuilderAccess.RunAndCollect);
        var type = assembly.DefineDynamicModule("Of" + name).DefineType("Holder", TypeAttributes.Public);
        var il = type.DefineMethod(name, MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
        il.Emit(OpCodes.Call, typeof(Churn).GetMethod(callee));
        il.Emit(OpCodes.Call, typeof(Churn).GetMethod("Pad"));
        il.Emit(OpCodes.Ret);
        return (Action)type.CreateType().GetMethod(name).CreateDelegate(typeof(Action));
    }

    // Each method also runs once more, some time after it was compiled.
    static readonly Queue<Action> waiting = new Queue<Action>();

    [MethodImpl(Plain)]
    static void Batch()
    {
        for (int i = 0; i < PerThread; i++, serial++)
        {
            string name = $"Made{serial % Kinds}_{serial}", callee = $"Spin{serial % Kinds}";
            Action made = serial % PerAssembly == 0 ? MakeCollectible(name, callee) : Make(name, callee, serial % 11);
            made();
            kept?.Add(made);
            waiting.Enqueue(made);
            if (waiting.Count > 3 * PerCollection)
                waiting.Dequeue()();
        }
        for (int i = 0; i < oldRuns; i++)
            veteran();
    }

    [MethodImpl(Plain)]
    static void KeepMaking(int rate)
    {
        for (var clock = Stopwatch.StartNew(); ;)
        {
            int number = serial / PerThread;
            Start($"batch {number}", Batch).Join();
            if (serial % PerCollection == 0)
                GC.Collect();
            Thread.Sleep((int)Math.Max(1, serial * 1000L / rate - clock.ElapsedMilliseconds));
        }
    }

    [MethodImpl(Plain)] static void WaitAtGate() { lock (gate) { } }
    [MethodImpl(Plain)] static void SleepForEver() => Thread.Sleep(Timeout.Infinite);

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    static void Main(string[] args)
    {
        int rate = int.Parse(args[0]);
        workTicks = long.Parse(args[1]) * Stopwatch.Frequency / 1000000;
        oldRuns = args.Length > 3 ? int.Parse(args[3]) : 1;
        kept = args.Length > 4 ? new List<Action>() : null;
        veteran = Make("MadeOld_0", "SpinOld", 0);
        veteran();
        Monitor.Enter(gate);
        Thread lockedOut = Start("locked out", WaitAtGate);
        for (int i = int.Parse(args[2]); i > 0; i--)
            Start("sleeper", SleepForEver);
        if (rate > 0)
            Start("maker", () => KeepMaking(rate));
        Console.WriteLine("ready");
        if (Console.ReadLine() == null)
            return;
        Monitor.Exit(gate);
        lockedOut.Join();
        Console.WriteLine("released");
        Console.ReadLine();
    }
}
