// The parts of Android that the app calls. Each `package` line begins a source file.
// A test holds every public and protected member against Android's real signatures.

package android;
public class Manifest {
    public static class permission {
        public static final String RECORD_AUDIO = "RECORD_AUDIO", POST_NOTIFICATIONS = "POST_NOTIFICATIONS";
    }
}

package android;
public class R {
    public static class id { public static final int content = 1; }
}

package android.app;
import android.content.*;
import android.view.*;
import phone.Phone;
public class Activity extends Context {
    public static final int RESULT_OK = -1;
    private Intent intent = new Intent().setData(Phone.uri("link"));
    protected void onCreate(android.os.Bundle state) {}
    protected void onNewIntent(Intent intent) {}
    protected void onActivityResult(int request, int result, Intent data) {}
    public void onRequestPermissionsResult(int request, String[] permissions, int[] results) {}
    public Intent getIntent() { return intent; }
    public Window getWindow() { return new Window(); }
    public View findViewById(int id) { return new View(); }
    public final void runOnUiThread(Runnable action) { new Thread(action).start(); }
    public final void requestPermissions(String[] permissions, int request) {
        for (String permission : permissions) {
            Phone.checkDeclared(permission);
            if (!Phone.has("refusing")) Phone.put(permission, "");
        }
        onRequestPermissionsResult(request, permissions, new int[permissions.length]);
    }
    public void startActivityForResult(Intent intent, int request) {
        android.net.Uri picked = Phone.uri("picked");
        onActivityResult(request, picked == null ? 0 : RESULT_OK, picked == null ? null : new Intent().setData(picked));
    }
}

package android.app;
import phone.Phone;
public class Notification {
    public static final int FOREGROUND_SERVICE_IMMEDIATE = 1, VISIBILITY_PUBLIC = 1;
    String channel, lines = "";
    public static class Action {
        String label;
        public static class Builder {
            private final Action action = new Action();
            public Builder(android.graphics.drawable.Icon icon, CharSequence label, PendingIntent tapped) {
                Phone.buttons.put(action.label = label.toString(), tapped.intent);
            }
            public Action build() { return action; }
        }
    }
    public static class Builder {
        private final Notification made = new Notification();
        public Builder(android.content.Context context) {}
        public Builder(android.content.Context context, String channel) { Phone.since(26); made.channel = channel; }
        public Builder setForegroundServiceBehavior(int behaviour) { Phone.since(31); return this; }
        public Builder setSmallIcon(int icon) { Phone.check(icon != 0, "no such icon"); return this; }
        public Builder setContentTitle(CharSequence title) { made.lines += title + "\n"; return this; }
        public Builder setContentText(CharSequence text) { return setContentTitle(text); }
        public Builder setContentIntent(PendingIntent tapped) { return this; }
        public Builder setVisibility(int visibility) { return this; }
        public Builder setOngoing(boolean ongoing) { return this; }
        public Builder addAction(Action action) { return setContentTitle(action.label); }
        public Notification build() { return made; }
    }
}

package android.app;
public class NotificationChannel {
    final String id;
    public NotificationChannel(String id, CharSequence name, int importance) { phone.Phone.since(26); this.id = id; }
}

package android.app;
public class NotificationManager {
    public static final int IMPORTANCE_LOW = 2;
    private static String channel;
    public void createNotificationChannel(NotificationChannel made) { channel = made.id; }
    public void notify(int id, Notification shown) {
        phone.Phone.check(android.os.Build.VERSION.SDK_INT < 26 || shown.channel.equals(channel), "no such channel");
        phone.Phone.put("notification", shown.lines);
    }
}

package android.app;
import android.content.*;
public class PendingIntent {
    public static final int FLAG_IMMUTABLE = 1 << 26;
    Intent intent;
    public static PendingIntent getActivity(Context context, int request, Intent intent, int flags) {
        PendingIntent pending = new PendingIntent();
        pending.intent = intent;
        return pending;
    }
    public static PendingIntent getService(Context context, int request, Intent intent, int flags) {
        return getActivity(context, request, intent, flags);
    }
}

package android.app;
import android.content.*;
import phone.Phone;
public class Service extends Context {
    public static final int START_NOT_STICKY = 2;
    public int onStartCommand(Intent intent, int flags, int startId) { return START_NOT_STICKY; }
    public void onTaskRemoved(Intent root) {}
    public final void stopSelf() { Phone.take("notification"); }
    public final void startForeground(int id, Notification notification) {
        Phone.checkDeclared("FOREGROUND_SERVICE");
        Phone.checkDeclared("FOREGROUND_SERVICE_MICROPHONE");
        if (!Phone.has("RECORD_AUDIO")) throw new SecurityException();
        new NotificationManager().notify(id, notification);
    }
}

package android.content;
public class ComponentName {}

package android.content;
public class ContentResolver {
    public final java.io.InputStream openInputStream(android.net.Uri uri) throws java.io.FileNotFoundException {
        return new java.io.FileInputStream(uri.toString());
    }
}

package android.content;
import phone.Phone;
public class Context {
    public int checkSelfPermission(String permission) { return Phone.has(permission) ? 0 : -1; }
    public ContentResolver getContentResolver() { return new ContentResolver(); }
    public java.io.File getNoBackupFilesDir() { return Phone.ROOM.resolve("app").toFile(); }
    public String getPackageName() { return "org.quoth.app"; }
    public android.content.res.Resources getResources() { return new android.content.res.Resources(); }
    public ComponentName startService(Intent intent) { Phone.put("service", ""); return null; }
    public final <T> T getSystemService(Class<T> kind) {
        boolean power = kind == android.os.PowerManager.class;
        return kind.cast(power ? new android.os.PowerManager() : new android.app.NotificationManager());
    }
}

package android.content;
public class Intent {
    public static final String ACTION_OPEN_DOCUMENT = "open", CATEGORY_OPENABLE = "openable";
    public static final int FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY = 1 << 20;
    private String action;
    private android.net.Uri data;
    public Intent() {}
    public Intent(String action) { this.action = action; }
    public Intent(Context context, Class<?> target) {}
    public Intent addCategory(String category) { return this; }
    public Intent setType(String type) { return this; }
    public Intent setAction(String action) { this.action = action; return this; }
    public Intent setData(android.net.Uri data) { this.data = data; return this; }
    public String getAction() { return action; }
    public android.net.Uri getData() { return data; }
    public String getDataString() { return data == null ? null : data.toString(); }
    public int getFlags() { return 0; }
}

package android.content.pm;
public class PackageManager { public static final int PERMISSION_GRANTED = 0; }

package android.content.res;
public class Resources {
    public int getIdentifier(String name, String kind, String owner) {
        return new java.io.File(System.getenv("RESOURCES"), kind + "/" + name + ".xml").exists() ? 1 : 0;
    }
}

package android.graphics;
public class Insets { public final int left = 0, top = 24, right = 0, bottom = 48; }

package android.graphics.drawable;
public class Icon {}

package android.media;
public class AudioFormat { public static final int CHANNEL_IN_MONO = 16, ENCODING_PCM_16BIT = 2; }

package android.media;
import android.os.Build;
import phone.Phone;
public class AudioRecord {
    public static final int STATE_INITIALIZED = 1, RECORDSTATE_RECORDING = 3;
    private java.nio.ByteBuffer speech = java.nio.ByteBuffer.allocate(0);
    public AudioRecord(int source, int rate, int channels, int encoding, int bufferBytes) {
        Phone.check(rate == 16000 && channels == 16 && encoding == 2, "the room's speech is in another format");
    }
    public int getState() { return Phone.has("RECORD_AUDIO") ? STATE_INITIALIZED : 0; }
    public void startRecording() { Phone.put("recording", ""); }
    public int getRecordingState() { return refused() ? 1 : RECORDSTATE_RECORDING; }
    public void release() { Phone.take("recording"); }
    public AudioRecordingConfiguration getActiveRecordingConfiguration() {
        Phone.since(29);
        return new AudioRecordingConfiguration();
    }
    public int read(byte[] into, int offset, int size) {
        if (refused()) return -6;
        if (Phone.has("speech")) speech = java.nio.ByteBuffer.wrap(Phone.take("speech"));
        // Speech comes four times as fast as life.
        java.util.concurrent.locks.LockSupport.parkNanos(size * 1_000_000L / (speech.hasRemaining() ? 128 : 32));
        java.util.Arrays.fill(into, offset, offset + size, (byte) 0);
        speech.get(into, offset, Math.min(size, speech.remaining()));
        return size;
    }
    private boolean refused() { return Build.VERSION.SDK_INT < 29 && Phone.has("taken"); }
}

package android.media;
public class AudioRecordingConfiguration {
    public boolean isClientSilenced() { return phone.Phone.has("taken"); }
}

package android.media;
public class MediaRecorder {
    public static class AudioSource { public static final int VOICE_RECOGNITION = 6; }
}

package android.net;
public class Uri {
    private String text;
    public static Uri parse(String text) { Uri uri = new Uri(); uri.text = text; return uri; }
    public String toString() { return text; }
}

package android.os;
public class Build {
    public static class VERSION { public static final int SDK_INT = Integer.parseInt(System.getenv("API_LEVEL")); }
    public static class VERSION_CODES { public static final int O = 26, Q = 29, S = 31, TIRAMISU = 33, VANILLA_ICE_CREAM = 35; }
}

package android.os;
public class Bundle {}

package android.os;
import phone.Phone;
public class PowerManager {
    public static final int PARTIAL_WAKE_LOCK = 1;
    public WakeLock newWakeLock(int level, String tag) { return new WakeLock(); }
    public static class WakeLock {
        public void setReferenceCounted(boolean counted) {}
        public void acquire() { Phone.checkDeclared("WAKE_LOCK"); Phone.put("awake", ""); }
        public void release() { Phone.take("awake"); }
    }
}

package android.security.keystore;
public class KeyGenParameterSpec implements java.security.spec.AlgorithmParameterSpec {
    public static class Builder {
        public Builder(String alias, int purposes) {}
        public Builder setBlockModes(String... modes) { return this; }
        public Builder setEncryptionPaddings(String... paddings) { return this; }
        public Builder setKeySize(int bits) { return this; }
        public KeyGenParameterSpec build() { return new KeyGenParameterSpec(); }
    }
}

package android.security.keystore;
public class KeyProperties {
    public static final String KEY_ALGORITHM_AES = "AES", BLOCK_MODE_GCM = "GCM", ENCRYPTION_PADDING_NONE = "NoPadding";
    public static final int PURPOSE_ENCRYPT = 1, PURPOSE_DECRYPT = 2;
}

package android.view;
public class View {
    public interface OnApplyWindowInsetsListener { WindowInsets onApplyWindowInsets(View view, WindowInsets insets); }
    public void setBackgroundColor(int colour) {}
    public void setPadding(int left, int top, int right, int bottom) { phone.Phone.put("padding", top + " " + bottom); }
    public void setOnApplyWindowInsetsListener(OnApplyWindowInsetsListener listener) {
        listener.onApplyWindowInsets(this, new WindowInsets());
    }
}

package android.view;
public class Window { public void setSoftInputMode(int mode) {} }

package android.view;
public class WindowInsets {
    public static final WindowInsets CONSUMED = new WindowInsets();
    public android.graphics.Insets getInsets(int types) { phone.Phone.since(30); return new android.graphics.Insets(); }
    public static class Type {
        public static int systemBars() { return 7; }
        public static int displayCutout() { return 128; }
        public static int ime() { return 8; }
    }
}

package android.view;
public interface WindowManager {
    class LayoutParams { public static final int SOFT_INPUT_ADJUST_RESIZE = 16; }
}
