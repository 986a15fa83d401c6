<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="24dp" android:height="24dp" android:viewportWidth="24" android:viewportHeight="24">
    <path android:strokeColor="#FFFFFF" android:strokeWidth="2" android:strokeLineCap="round"
        android:pathData="M4,10 V14 M8,7 V17 M12,4 V20 M16,8 V16 M20,11 V13" />
</vector>
